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

/// Fills as much of a plug-in's struct as both sides know, and leaves its size as it was.
template <class Struct>
void write_struct(Struct* target, Struct value, std::string_view what) {
  value.struct_size = read_struct<Struct>(target, what).struct_size;
  std::memcpy(target, &value, std::min<std::size_t>(value.struct_size, sizeof value));
}

/// A later ABI may give meaning to any bit that this one leaves out, so none may be set yet.
inline void check_unused(std::uint32_t flags, std::uint32_t known, std::uint32_t reserved,
                         std::string_view what) {
  if ((flags & ~known) != 0 || reserved != 0) {
    reject(what, " sets ", reserved != 0 ? "a reserved field" : "an unknown flag",
           "; expected zero in whatever is unused");
  }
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
