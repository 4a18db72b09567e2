#include <algorithm>
#include <charconv>
#include <hyperfold/operation_id.hpp>

#include "message.hpp"

namespace hyperfold {
namespace {

std::uint32_t major_of(std::string_view text) {
  const std::size_t at = text.find('@');
  if (at == std::string_view::npos) {
    return 1;
  }
  std::uint32_t major = 0;
  const char* end = text.data() + text.size();
  if (const auto parsed = std::from_chars(text.data() + at + 1, end, major);
      parsed.ec != std::errc{} || parsed.ptr != end) {
    detail::fail(ErrorKind::Value, "the operation id \"", text,
                 "\" has no whole number after its @");
  }
  return major;
}

}  // namespace

bool is_dotted_name(std::string_view text) {
  bool at_start = true;
  for (const char c : text) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    if (!letter && (at_start || (c != '.' && (c < '0' || c > '9')))) {
      return false;
    }
    at_start = c == '.';
  }
  return !at_start;
}

OperationId::OperationId(std::string name, std::uint32_t major)
    : name_(std::move(name)), major_(major) {
  if (!is_dotted_name(name_) || !name_.contains('.') || major_ == 0) {
    detail::fail(ErrorKind::Value, "the operation id \"", canonical(),
                 "\" is malformed; expected a dotted name and a major version from 1, as in "
                 "\"acme.copy@1\"");
  }
}

OperationId::OperationId(std::string_view text)
    : OperationId(std::string(text.substr(0, text.find('@'))), major_of(text)) {}

std::string OperationId::canonical() const { return detail::concat(name_, "@", major_); }

bool OperationId::is_inside(std::string_view space) const {
  return !space.empty() && name_.starts_with(space) && name_[space.size()] == '.';
}

}  // namespace hyperfold
