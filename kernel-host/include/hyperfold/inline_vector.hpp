#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <type_traits>

namespace hyperfold {

/// A vector with a fixed capacity that never allocates. Unused elements are neither initialised nor
/// copied, so a generous capacity costs no time.
template <class T, std::size_t Capacity>
class InlineVector {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  using value_type = T;

  InlineVector() {}  // NOLINT(modernize-use-equals-default): `= default` lets {} zero the storage.
  InlineVector(std::span<const T> values) { assign(values); }
  InlineVector(std::initializer_list<T> values) { assign({values.begin(), values.size()}); }
  InlineVector(const InlineVector& other) noexcept { *this = other; }
  InlineVector& operator=(const InlineVector& other) noexcept {
    if (this != &other) {
      const std::size_t size = size_ = other.size_;
      for (std::size_t index = 0; index < size; ++index) {
        ::new (static_cast<void*>(items_ + index)) T(other.items_[index]);
      }
    }
    return *this;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  /// Adds a default-initialised element, which for a plain type means an uninitialised one.
  T& append() {
    if (size_ == Capacity) [[unlikely]] {
      throw std::length_error("too many axes or operands");
    }
    return *::new (static_cast<void*>(items_ + size_++)) T;
  }
  void push_back(const T& value) { append() = value; }
  /// New elements are left uninitialised.
  void resize_for_overwrite(std::size_t size)
    requires std::is_trivial_v<T>
  {
    if (size > Capacity) [[unlikely]] {
      throw std::length_error("too many axes or operands");
    }
    size_ = size;
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }
  void assign(std::span<const T> values) {
    clear();
    for (const T& value : values) {
      push_back(value);
    }
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::size_t size_ = 0;
  union {
    T items_[Capacity];
  };
};

}  // namespace hyperfold
