#include "spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "message.hpp"

namespace hyperfold::detail {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view given, std::span<const std::string> known) {
  given = given.substr(0, 128);
  const auto nearest = std::ranges::min_element(
      known, {}, [&](const std::string& word) { return edit_distance(given, word); });
  if (nearest == known.end() || edit_distance(given, *nearest) > 2) {
    return "";
  }
  return concat(" (did you mean \"", *nearest, "\"?)");
}

}  // namespace hyperfold::detail
