// The parameters that a shortcut understands, and what their plain values mean. Whatever is not
// plain is left to the function's Python body, which also reports every mistake in an option.
#pragma once

#include <array>
#include <optional>

#include "call.hpp"

namespace hyperfold::python {

enum class Option : std::uint8_t {
  Out,
  Copy,
  Context,
  Errors,
  Axis,
  KeepDims,
  Order,
  Dims,
  Keep,
  Systems,
  AdjointA,
  AdjointB,
  /// Any other parameter.
  Unknown
};

inline constexpr std::array<std::string_view, static_cast<std::size_t>(Option::Unknown)>
    option_names{"out", "copy", "context", "errors",  "axis",      "keepdims",
                 "ord", "dims", "keep",    "systems", "adjoint_a", "adjoint_b"};

/// The values that one call gives.
class Options {
 public:
  /// Returns false if the option is unknown, or has a value already.
  bool add(Option option, PyObject* value) {
    if (option == Option::Unknown || has(option)) {
      return false;
    }
    given_ |= 1U << static_cast<unsigned>(option);
    values_[static_cast<std::size_t>(option)] = value;
    return true;
  }

  bool has(Option option) const { return (given_ >> static_cast<unsigned>(option) & 1U) != 0; }
  PyObject* get(Option option, PyObject* otherwise = Py_None) const {
    return has(option) ? values_[static_cast<std::size_t>(option)] : otherwise;
  }

 private:
  unsigned given_ = 0;
  std::array<PyObject*, option_names.size()> values_;
};

/// Makes the call with what the options add to `arguments`, or returns nothing if it is one for the
/// body.
using Reading = std::optional<PyObject*> (*)(const Arguments& arguments, const Options& options);

/// A shortcut with its options read, which lacks only its operands.
struct BoundShortcut {
  Reading reading;
  Options options;
  Arguments arguments;
};

/// Nothing unless `function` is a shortcut that takes that many operands, and then these keywords.
std::optional<BoundShortcut> bind_shortcut(PyObject* function, std::size_t input_count,
                                           PyObject* const* keyword_values, PyObject* names);

/// See `shortcut` in _calling.py for the names.
Reading reading_named(std::string_view name);

}  // namespace hyperfold::python
