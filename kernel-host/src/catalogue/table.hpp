// Reading a plug-in's sized structs, which may be longer than this host's.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "message.hpp"

namespace hyperfold::detail {

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  fail(ErrorKind::Plugin, parts...);
}

/// Every struct still has its ABI 1.0 size, which is therefore the least that a plug-in may
/// declare. When one grows, its 1.0 size must be given here, and the missing tail reads as zero.
template <class Struct>
inline constexpr std::size_t least_size = sizeof(Struct);

template <class Struct>
Struct read_struct(const void* address, std::string_view what) {
  std::uint32_t size = 0;
  std::memcpy(&size, address, sizeof size);
  if (size < least_size<Struct>) {
    reject(what, " has struct_size ", size, "; expected at least ", least_size<Struct>);
  }
  Struct copy{};
  std::memcpy(&copy, address, std::min<std::size_t>(size, sizeof copy));
  return copy;
}

inline void check_table(const void* first, std::uint64_t count, std::string_view what) {
  constexpr std::uint64_t most_entries = 1 << 16;
  if (count > most_entries || (count > 0 && first == nullptr)) {
    reject("the table of ", what, "s is ", first == nullptr ? "null" : "too long",
           ", with a count of ", count);
  }
}

template <class Struct>
std::vector<Struct> read_table(const Struct* first, std::uint64_t count, std::string_view what) {
  check_table(first, count, what);
  std::vector<Struct> entries;
  entries.reserve(count);
  const auto* address = reinterpret_cast<const std::byte*>(first);
  for (std::uint64_t index = 0; index < count; ++index) {
    entries.push_back(read_struct<Struct>(address, what));
    if (entries.back().struct_size != entries.front().struct_size) {
      reject(what, " ", index, " has a different struct_size from the first");
    }
    address += entries.back().struct_size;
  }
  return entries;
}

inline std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace hyperfold::detail
