#pragma once

#include <span>
#include <string>

namespace hyperfold::detail {

/// ` (did you mean "library"?)` if one of `known` is close to `given`, and otherwise nothing.
std::string suggestion(std::string_view given, std::span<const std::string> known);

}  // namespace hyperfold::detail
