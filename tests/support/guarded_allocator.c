/* Allocators for NumPy that put each array right against a page which may not be touched. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NumPy's PyDataMem_Handler. */
typedef struct {
  char name[127];
  uint8_t version;
  void* context;
  void* (*allocate)(void* context, size_t bytes);
  void* (*allocate_zeros)(void* context, size_t count, size_t size);
  void* (*reallocate)(void* context, void* memory, size_t bytes);
  void (*release)(void* context, void* memory, size_t bytes);
} Handler;

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

/* Mappings of a few pages are kept, by their number, since making them costs more than a call. */
enum { KEPT_SIZES = 64, KEPT_OF_EACH = 16 };
static char* kept[KEPT_SIZES][KEPT_OF_EACH];
static size_t kept_count[KEPT_SIZES];

/* The context is not null if the array is to end at its guard, and null if it is to begin there. */
static void* allocate(void* context, size_t bytes) {
  const size_t page = page_size();
  const size_t pages = (bytes + page - 1) / page;
  char* start = NULL;
  if (pages < KEPT_SIZES && kept_count[pages] > 0) {
    start = kept[pages][--kept_count[pages]];
  } else {
    char* mapped = mmap(NULL, (pages + 2) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED ||
        mprotect(mapped + page, pages * page, PROT_READ | PROT_WRITE) != 0) {
      return NULL;
    }
    start = mapped + page;
  }
  /* Whatever is left unwritten then differs between the two allocators. */
  return memset(context != NULL ? start + pages * page - bytes : start, context != NULL, bytes);
}

static void* allocate_zeros(void* context, size_t count, size_t size) {
  void* memory = allocate(context, count * size);
  return memory == NULL ? NULL : memset(memory, 0, count * size);
}

static void* refuse_to_reallocate(void* context, void* memory, size_t bytes) {
  (void)context, (void)memory, (void)bytes;
  return NULL;
}

static void release(void* context, void* memory, size_t bytes) {
  (void)context;
  const size_t page = page_size();
  const size_t pages = (bytes + page - 1) / page;
  char* start = (char*)memory - (uintptr_t)memory % page;
  if (pages < KEPT_SIZES && kept_count[pages] < KEPT_OF_EACH) {
    kept[pages][kept_count[pages]++] = start;
  } else {
    munmap(start - page, (pages + 2) * page);
  }
}

Handler guard_before = {"guard before",       1,      NULL, allocate, allocate_zeros,
                        refuse_to_reallocate, release};
Handler guard_after = {"guard after",        1,      &guard_after, allocate, allocate_zeros,
                       refuse_to_reallocate, release};
