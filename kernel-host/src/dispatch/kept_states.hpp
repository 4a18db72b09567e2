#pragma once

#include <atomic>
#include <memory>

#include "dispatch/choices.hpp"

namespace hyperfold::detail {

/// The prepared states of a program's nested calls, which it makes again for each group of items.
/// Any thread may add one. A lock could be inherited by a forked child while it is held.
class KeptStates {
 public:
  KeptStates() = default;
  KeptStates(const KeptStates&) = delete;
  KeptStates& operator=(const KeptStates&) = delete;
  ~KeptStates() {
    for (const Entry* entry = latest_.load(); entry != nullptr;) {
      entry->held.kernel->release(entry->held.state);
      delete std::exchange(entry, entry->earlier);
    }
  }

  /// The kernel's state for `key`, which `prepare()` makes at first use. Threads that race to that
  /// keep one each. Returns null if there is no more room.
  template <class Prepare>
  const Choices::Held* find_or_add(const Kernel* kernel, Choices::Key key, const Prepare& prepare) {
    const Entry* const latest = latest_.load(std::memory_order_acquire);
    int count = 0;
    for (const Entry* entry = latest; entry != nullptr; entry = entry->earlier, ++count) {
      if (entry->held.kernel == kernel && entry->key == key) {
        return &entry->held;
      }
    }
    if (count >= most_states) {
      return nullptr;
    }
    auto made = std::make_unique<Entry>(Entry{std::move(key), {kernel, nullptr}, latest});
    made->held.state = prepare();
    while (!latest_.compare_exchange_weak(made->earlier, made.get())) {
    }
    return &made.release()->held;
  }

 private:
  /// The attributes of a composition's calls may depend on the data, and so never repeat.
  static constexpr int most_states = 256;

  struct Entry {
    Choices::Key key;
    Choices::Held held;
    const Entry* earlier;
  };

  std::atomic<const Entry*> latest_{nullptr};
};

}  // namespace hyperfold::detail
