// The keyword arguments that every function shares.
#pragma once

#include <optional>

#include "bindings.hpp"

namespace hyperfold::python {

std::optional<bool> parse_copy(PyObject* copy);
OnFailure parse_errors(PyObject* errors);
DType parse_compute_dtype(const char* label, PyObject* dtype);
std::vector<Attribute> parse_attributes(PyObject* attributes);

}  // namespace hyperfold::python
