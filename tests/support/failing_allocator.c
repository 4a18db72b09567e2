/* Preloaded, it refuses chosen allocations and thread creations: those of Hyperfold's libraries,
 * and of the C and C++ libraries on their behalf. Python's, NumPy's and the loader's go through. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name,
 * performance-no-int-to-ptr): the C library fixes these. */
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

/* Requests are numbered from 0, and those from `first` to before `end` are refused. */
typedef struct {
  atomic_long seen;
  atomic_long first;
  atomic_long end;
} Window;

static Window allocations;
static Window threads;

/* Returns how many requests there were since it was last called. */
static long move_window(Window* window, long first, long end) {
  window->end = 0;
  window->first = first;
  const long seen = atomic_exchange(&window->seen, 0);
  window->end = end;
  return seen;
}

long refuse_allocations(long first, long end) { return move_window(&allocations, first, end); }
long refuse_threads(long first, long end) { return move_window(&threads, first, end); }

static bool refuses(Window* window) {
  const long number = window->seen++;
  return number >= window->first && number < window->end;
}

enum { ELSEWHERE, OURS, FOREIGN };

static int classify(struct dl_phdr_info* library, size_t size, void* address) {
  (void)size;
  static const char* const ours[] = {"/libhyperfold", "/_core.", "/libstdc++", "/libc.so"};
  for (int index = 0; index < library->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &library->dlpi_phdr[index];
    if (segment->p_type == PT_LOAD &&
        (uintptr_t)address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
      for (size_t name = 0; name < sizeof ours / sizeof *ours; ++name) {
        if (strstr(library->dlpi_name, ours[name]) != NULL) {
          return OURS;
        }
      }
      return FOREIGN;
    }
  }
  return ELSEWHERE;
}

/* While `noting_places` is set, a digest of the innermost calls that led to each allocation. */
enum { MOST_PLACES = 1 << 16, DEPTH = 10 };
bool noting_places;
uint64_t places[MOST_PLACES];

static void note_place(long number) {
  void* calls[DEPTH];
  for (int depth = backtrace(calls, DEPTH); number < MOST_PLACES && depth-- > 0;) {
    places[number] = places[number] * 1000003 + (uintptr_t)calls[depth];
  }
}

/* Its first use allocates. */
__attribute__((constructor)) static void load_the_unwinder(void) {
  void* call = NULL;
  backtrace(&call, 1);
}

static bool fails_for(void* caller) {
  if (allocations.end == 0 || dl_iterate_phdr(classify, caller) != OURS) {
    return false;
  }
  if (noting_places) {
    note_place(allocations.seen);
  }
  if (!refuses(&allocations)) {
    return false;
  }
  errno = ENOMEM;
  return true;
}

#define FAILS fails_for(__builtin_return_address(0))

void* malloc(size_t bytes) { return FAILS ? NULL : __libc_malloc(bytes); }
void* calloc(size_t count, size_t size) { return FAILS ? NULL : __libc_calloc(count, size); }
void* realloc(void* memory, size_t bytes) { return FAILS ? NULL : __libc_realloc(memory, bytes); }

void* aligned_alloc(size_t alignment, size_t bytes) {
  return FAILS ? NULL : __libc_memalign(alignment, bytes);
}

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  *memory = FAILS ? NULL : __libc_memalign(alignment, bytes);
  return *memory == NULL ? ENOMEM : 0;
}

void* mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  return FAILS ? MAP_FAILED
               : (void*)syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) {
  int (*create)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) = NULL;
  *(void**)&create = dlsym(RTLD_NEXT, "pthread_create");
  return refuses(&threads) ? EAGAIN : create(thread, attributes, body, argument);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name,
 * performance-no-int-to-ptr) */
