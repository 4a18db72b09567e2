// An object for each thread. A thread_local with a destructor will not do: the C library aborts if
// it has no memory to register that destructor.
#pragma once

#include <pthread.h>

#include <memory>

namespace hyperfold::platform {

/// This thread's T, which is made on first use and deleted when the thread ends. The main thread's
/// outlasts exit(), so static destructors may still make calls. Throws std::bad_alloc.
template <class T>
T& per_thread() {
  thread_local T* own = nullptr;
  T* found = own;
  if (found == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      const auto destroy = [](void* object) {
        own = nullptr;
        delete static_cast<T*>(object);
      };
      pthread_key_t made{};
      if (pthread_key_create(&made, destroy) != 0) {
        throw std::bad_alloc();
      }
      return made;
    }();
    auto fresh = std::make_unique<T>();
    if (pthread_setspecific(key, fresh.get()) != 0) {
      throw std::bad_alloc();
    }
    own = found = fresh.release();
  }
  return *found;
}

}  // namespace hyperfold::platform
