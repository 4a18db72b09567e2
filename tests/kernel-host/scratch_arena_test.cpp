#include "scheduling/scratch_arena.hpp"

#include <cstring>

#include "support.hpp"

using detail::ScratchArena;

TEST_CASE("scratch is aligned, disjoint and reused") {
  ScratchArena arena;
  std::vector<std::pair<char*, std::size_t>> held;
  for (const std::size_t size : {0, 1, 64, 3 << 20, 100, 5 << 20}) {
    auto* memory = static_cast<char*>(arena.acquire(size));
    CHECK(reinterpret_cast<std::uintptr_t>(memory) % 64 == 0);
    std::memset(memory, static_cast<int>(held.size()), size);
    held.emplace_back(memory, size);
  }
  for (std::size_t index = 0; index < held.size(); ++index) {
    const auto [memory, size] = held[index];
    CHECK(std::cmp_equal(std::count(memory, memory + size, index), size));
  }
  arena.release(held[2].first);
  CHECK(arena.acquire(8) == held[2].first);
}

TEST_CASE("an idle arena keeps a bounded amount") {
  ScratchArena arena;
  arena.release(arena.acquire(1 << 20));
  CHECK(arena.mapped_bytes() > 0);
  arena.release(arena.acquire(2 * ScratchArena::retained_bytes));
  CHECK(arena.mapped_bytes() <= ScratchArena::retained_bytes);
}

TEST_CASE("an impossible request fails and loses nothing") {
  ScratchArena arena;
  auto* first = static_cast<char*>(arena.acquire(1));
  *first = 7;
  CHECK(arena.acquire(std::size_t{1} << 59) == nullptr);
  CHECK(arena.acquire(~std::size_t{0}) == nullptr);
  CHECK(arena.acquire(1) == first + 64);
  CHECK(*first == 7);
}
