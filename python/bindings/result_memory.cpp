#include "result_memory.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "platform/platform.hpp"

namespace hyperfold::python {
namespace {

/// From this size on, glibc would have given the pages straight back to the system.
constexpr std::size_t least_reclaimable_bytes = 32 << 20;

struct KeptBlock {
  void* memory;
  std::size_t bytes;
};

/// Oldest first. It has no destructor, since results may be dropped at any point of an exit.
struct KeptBlocks {
  std::array<KeptBlock, 16> blocks;
  std::size_t count;
  std::size_t bytes;

  void* remove(std::size_t index) {
    const KeptBlock block = blocks[index];
    std::shift_left(blocks.begin() + index, blocks.begin() + count, 1);
    --count;
    bytes -= block.bytes;
    return block.memory;
  }
} kept_blocks;

std::size_t most_kept_bytes() {
  static const std::size_t bytes = [] {
    const char* setting = std::getenv("HYPERFOLD_KEPT_MEBIBYTES");
    const long long mebibytes = setting == nullptr ? 256 : std::strtoll(setting, nullptr, 10);
    return static_cast<std::size_t>(std::clamp(mebibytes, 0LL, 1LL << 40)) << 20;
  }();
  return bytes;
}

}  // namespace

void* take_result_memory(std::size_t bytes) {
  for (std::size_t index = kept_blocks.count; index-- > 0;) {
    if (kept_blocks.blocks[index].bytes == bytes) {
      return kept_blocks.remove(index);
    }
  }
  void* memory = nullptr;
  // On a cache line, so that no vector store straddles two.
  while (posix_memalign(&memory, 64, bytes) != 0) {
    if (kept_blocks.count == 0) {
      return nullptr;
    }
    std::free(kept_blocks.remove(0));
  }
  if (bytes >= 2 * platform::huge_page_size) {
    platform::prefer_huge_pages(memory, bytes);
  }
  return memory;
}

void return_result_memory(void* memory, std::size_t bytes) {
  if (bytes < least_kept_bytes || bytes > most_kept_bytes()) {
    std::free(memory);
    return;
  }
  while (kept_blocks.count == kept_blocks.blocks.size() ||
         kept_blocks.bytes + bytes > most_kept_bytes()) {
    std::free(kept_blocks.remove(0));
  }
  if (bytes >= least_reclaimable_bytes) {
    platform::offer_pages(memory, bytes);
  }
  kept_blocks.blocks[kept_blocks.count++] = {memory, bytes};
  kept_blocks.bytes += bytes;
}

}  // namespace hyperfold::python
