#include <sys/mman.h>

#include <cstdint>

#include "platform/platform.hpp"

namespace hyperfold::platform {
namespace {

void advise_inside(void* memory, std::size_t bytes, int advice) {
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(memory) % huge_page_size;
  if (bytes >= before + huge_page_size) {
    madvise(static_cast<std::byte*>(memory) + before,
            (bytes - before) / huge_page_size * huge_page_size, advice);
  }
}

}  // namespace

void* map_pages(std::size_t bytes) {
  // Map one huge page too many, and trim to a huge page boundary. Besides sparing the TLB, huge
  // pages are physically contiguous, so a block sized for the L2 cache really fits in it.
  void* mapped = mmap(nullptr, bytes + huge_page_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    return nullptr;
  }
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % huge_page_size;
  std::byte* memory = static_cast<std::byte*>(mapped) + before;
  if (before > 0) {
    munmap(mapped, before);
  }
  munmap(memory + bytes, huge_page_size - before);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void unmap_pages(void* memory, std::size_t bytes) { munmap(memory, bytes); }

void prefer_huge_pages(void* memory, std::size_t bytes) {
  advise_inside(memory, bytes, MADV_HUGEPAGE);
}

void offer_pages(void* memory, std::size_t bytes) { advise_inside(memory, bytes, MADV_FREE); }

}  // namespace hyperfold::platform
