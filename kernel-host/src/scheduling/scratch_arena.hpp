#pragma once

#include <cstddef>
#include <vector>

namespace hyperfold::detail {

/// One thread's stack of scratch memory. It keeps its pages between calls, up to a limit, because
/// faulting them in again can cost as much as the arithmetic.
class ScratchArena {
 public:
  static constexpr std::size_t alignment = 64;
  static constexpr std::size_t retained_bytes = 72 << 20;

  /// Null if the system refuses.
  static ScratchArena* of_this_thread() noexcept;

  ScratchArena() = default;
  ScratchArena(const ScratchArena&) = delete;
  ScratchArena& operator=(const ScratchArena&) = delete;
  ~ScratchArena();

  /// Null if the system refuses.
  void* acquire(std::size_t bytes) noexcept;
  /// Gives back `memory` and all that was acquired after it.
  void release(void* memory) noexcept;

  std::size_t mapped_bytes() const;

 private:
  struct Block {
    std::byte* memory;
    std::size_t size;
    std::size_t used;
  };

  bool grow(std::size_t bytes) noexcept;
  void unmap_from(std::size_t first) noexcept;

  std::vector<Block> blocks_;
  /// Blocks after this one are empty.
  std::size_t top_ = 0;
  std::size_t next_first_size_ = 0;
};

}  // namespace hyperfold::detail
