// What makes libflame a good guest in a threaded process: no printing, no shared scratch, and no
// thread runtime of its own.
#include <pthread.h>

#include <atomic>
#include <thread>

#include "routines.hpp"

namespace {

void acquire(int& lock) {
  while (std::atomic_ref(lock).exchange(1, std::memory_order_acquire) != 0) {
    std::this_thread::yield();
  }
}

void release(int& lock) { std::atomic_ref(lock).store(0, std::memory_order_release); }

int small_solver_lock = 0;

/// ?laln2, which the real eigenvector routine calls, keeps its working values in statics.
template <class... Arguments>
void run_alone(flame::Entry<sizeof...(Arguments)>& routine, Arguments... arguments) {
  // A forked child has none of the threads that could be holding the lock.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { release(small_solver_lock); });
  acquire(small_solver_lock);
  routine(arguments...);
  release(small_solver_lock);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-non-const-parameter): the linker and the
// libraries fix these signatures.
extern "C" {

#define HYPERFOLD_RUN_ALONE(name)                                                            \
  flame::Entry<18> __real_##name;                                                            \
  void __wrap_##name(void* a, void* b, void* c, void* d, void* e, void* f, void* g, void* h, \
                     void* i, void* j, void* k, void* l, void* m, void* n, void* o, void* p, \
                     void* q, void* r) {                                                     \
    run_alone(__real_##name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r);          \
  }
HYPERFOLD_RUN_ALONE(slaln2_)
HYPERFOLD_RUN_ALONE(dlaln2_)

/// The libraries' own handler prints. A routine that calls it also reports through `info`.
int __wrap_xerbla_(const char*, const int*) { return 0; }

// Distributions build libflame with OpenMP, for a task scheduler that is never used here. These
// keep that runtime, which can bind threads as it loads, out of the process.
void GOMP_parallel(void (*body)(void*), void* data, unsigned, unsigned) { body(data); }
int omp_get_num_threads() { return 1; }
int omp_get_thread_num() { return 0; }
void omp_init_lock(int* lock) { *lock = 0; }
void omp_destroy_lock(int*) {}
void omp_set_lock(int* lock) { acquire(*lock); }
void omp_unset_lock(int* lock) { release(*lock); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-non-const-parameter)
