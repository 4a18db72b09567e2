#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace hyperfold {

/// A dotted name and a major version, written "acme.copy@1". Malformed ones throw Error.
class OperationId {
 public:
  OperationId(std::string name, std::uint32_t major);
  /// Without "@", the major version is 1.
  OperationId(std::string_view text);
  OperationId(const char* text) : OperationId(std::string_view(text)) {}
  OperationId(const std::string& text) : OperationId(std::string_view(text)) {}

  const std::string& name() const { return name_; }
  std::uint32_t major() const { return major_; }
  std::string canonical() const;

  /// Whether the name continues `space` with a dot.
  bool is_inside(std::string_view space) const;

  friend auto operator<=>(const OperationId&, const OperationId&) = default;

 private:
  std::string name_;
  std::uint32_t major_;
};

/// Whether `text` is one or more identifiers joined by dots.
bool is_dotted_name(std::string_view text);

}  // namespace hyperfold
