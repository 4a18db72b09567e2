// What the typed functions take and return.
#pragma once

#include <hyperfold/error.hpp>
#include <hyperfold/host_arrays.hpp>
#include <hyperfold/tensor.hpp>
#include <memory>
#include <ranges>
#include <string>
#include <utility>

namespace hyperfold {

template <class T>
concept Element = requires { sdk::detail::Traits<std::remove_const_t<T>>::dtype; };

/// A Tensor whose element type is known to the compiler. It borrows its memory.
template <Element T>
struct Shaped : Tensor {
  Shaped(T* memory, const Shape& extents) : Tensor(memory, extents) {}
  Shaped(T* memory, const Shape& extents, const Shape& steps) : Tensor(memory, extents, steps) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): these keep the element type.
  Shaped transposed() const { return Shaped(Tensor::transposed()); }
  Shaped adjoint() const { return Shaped(Tensor::adjoint()); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  /// For a row or a column: the axis of length 1, which a call drops where it takes a vector.
  int spare_axis = -1;

 private:
  explicit Shaped(const Tensor& tensor) : Tensor(tensor) {}
};

/// A span, a vector or another contiguous range, as a row-major array that uses all of it.
template <std::ranges::contiguous_range Range>
  requires std::ranges::borrowed_range<Range>
auto shaped(Range&& values, const Shape& shape) {
  double needed = 1;
  for (const Index extent : shape) {
    needed *= static_cast<double>(extent);
  }
  if (needed != static_cast<double>(std::ranges::size(values))) {
    throw Error(ErrorKind::Value, "shaped: the range has " +
                                      std::to_string(std::ranges::size(values)) +
                                      " elements; expected the product of the shape's extents");
  }
  return Shaped(std::ranges::data(values), shape);
}

/// A result: owned, packed and row-major. Copying it copies the elements.
template <Element T>
class NdArray {
 public:
  /// An empty vector.
  NdArray() = default;
  /// The elements are left uninitialised.
  explicit NdArray(const Shape& shape) { reset(shape); }
  NdArray(const NdArray& other) : NdArray(other.shape_) { std::ranges::copy(other, data()); }
  NdArray(NdArray&& other) noexcept
      : shape_(other.shape_),
        size_(std::exchange(other.size_, 0)),
        elements_(std::move(other.elements_)) {}
  NdArray& operator=(const NdArray& other) {
    if (this != &other) {
      *this = NdArray(other);
    }
    return *this;
  }
  NdArray& operator=(NdArray&& other) noexcept {
    std::swap(shape_, other.shape_);
    std::swap(size_, other.size_);
    std::swap(elements_, other.elements_);
    return *this;
  }
  ~NdArray() = default;

  /// Replaces the elements by uninitialised ones.
  void reset(const Shape& shape) {
    const std::size_t count = detail::bytes_for(shape, sizeof(T)) / sizeof(T);
    elements_ = std::make_unique_for_overwrite<T[]>(count);
    size_ = static_cast<Index>(count);
    shape_ = shape;
  }

  const Shape& shape() const { return shape_; }
  Index size() const { return size_; }
  T* data() { return elements_.get(); }
  const T* data() const { return elements_.get(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

  /// By position in memory.
  T& operator[](Index position) { return data()[position]; }
  const T& operator[](Index position) const { return data()[position]; }
  /// By an index for each axis.
  T& operator()(std::integral auto... index) { return data()[position(index...)]; }
  const T& operator()(std::integral auto... index) const { return data()[position(index...)]; }

  /// The only element, as in `double d = det(a)`. Throws if there are more or none.
  template <std::same_as<T> U>
  operator U() const {
    if (size_ != 1) {
      throw Error(ErrorKind::Value, "the array has " + std::to_string(size_) +
                                        " elements; expected 1, to take it as a number");
    }
    return *data();
  }
  operator Tensor() { return {data(), shape_}; }
  operator Tensor() const { return {data(), shape_}; }

 private:
  Index position(auto... index) const {
    Index found = 0;
    [[maybe_unused]] const Index* extent = shape_.data();
    ((found = found * *extent++ + static_cast<Index>(index)), ...);
    return found;
  }

  Shape shape_{0};
  Index size_ = 0;
  std::unique_ptr<T[]> elements_;
};

/// Makes a type an operand. A specialisation has `static Shaped<T> view(auto& value)`. For a type
/// that has no memory of its own it has `static auto evaluated(const A& value)` instead, which
/// returns another operand.
template <class A>
struct Viewer {};

template <class T>
struct Viewer<Shaped<T>> {
  static Shaped<T> view(const Shaped<T>& value) { return value; }
};

namespace detail {
template <class A>
concept HasShape = requires(const A& value) {
  { value.shape() } -> std::same_as<const Shape&>;
};
}  // namespace detail

/// A range is a vector, unless it is one of our arrays.
template <std::ranges::contiguous_range A>
  requires Element<std::ranges::range_value_t<A>> && (!requires { typename A::PlainObject; })
struct Viewer<A> {
  static auto view(auto& value) {
    if constexpr (detail::HasShape<A>) {
      return Shaped(value.data(), value.shape());
    } else {
      return Shaped(std::ranges::data(value), {std::ranges::ssize(value)});
    }
  }
};

/// An array, or else a number, which takes the precision of the call's arrays.
template <class A>
concept ArrayOperand = requires(const A& value) { Viewer<A>::view(value); } ||
                       requires(const A& value) { Viewer<A>::evaluated(value); };
template <class A>
concept NumberOperand =
    std::is_arithmetic_v<A> || std::same_as<A, Complex64> || std::same_as<A, Complex128>;
template <class... A>
concept Operands = ((ArrayOperand<A> || NumberOperand<A>) && ...) && (ArrayOperand<A> || ...);

}  // namespace hyperfold
