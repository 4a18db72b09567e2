// Owned, zero-initialised operands. Each reports its placement, and converts to a Tensor.
#pragma once

#include <array>
#include <hyperfold/error.hpp>
#include <hyperfold/placement.hpp>
#include <hyperfold/tensor.hpp>
#include <new>

namespace hyperfold {

namespace detail {
inline std::size_t bytes_for(const Shape& shape, Index element_size) {
  Index bytes = element_size;
  for (const Index extent : shape) {
    if (extent < 0) {
      throw Error(ErrorKind::Value,
                  "an array's extent is " + std::to_string(extent) + "; expected 0 or more");
    }
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw std::bad_alloc();
    }
  }
  return bytes;
}
}  // namespace detail

/// Packed and row-major, with any number of axes.
template <class T>
class HostArray : public HostBuffer {
 public:
  explicit HostArray(const Shape& shape, HostMemoryOptions options = {})
      : HostBuffer(detail::bytes_for(shape, sizeof(T)), options),
        tensor_(static_cast<T*>(memory()), shape) {
    tensor_.numa_node = effective_numa_id();
  }

  const Shape& shape() const { return tensor_.shape; }
  Index size() const { return tensor_.size(); }
  T* data() { return static_cast<T*>(memory()); }
  const T* data() const { return static_cast<const T*>(memory()); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

  Tensor tensor() { return tensor_; }
  Tensor tensor() const {
    Tensor view = tensor_;
    view.read_only = true;
    return view;
  }
  operator Tensor() { return tensor(); }
  operator Tensor() const { return tensor(); }

 private:
  Tensor tensor_;
};

template <class T>
struct HostScalar : HostArray<T> {
  explicit HostScalar(HostMemoryOptions options = {}) : HostArray<T>(Shape(), options) {}

  T& value() { return *this->data(); }
  const T& value() const { return *this->data(); }
};

template <class T>
struct HostVector : HostArray<T> {
  explicit HostVector(Index size, HostMemoryOptions options = {}) : HostArray<T>({size}, options) {}

  T& operator[](Index i) { return this->data()[i]; }
  const T& operator[](Index i) const { return this->data()[i]; }
};

template <class T>
struct HostMatrix : HostArray<T> {
  HostMatrix(Index rows, Index columns, HostMemoryOptions options = {})
      : HostArray<T>({rows, columns}, options) {}

  Index rows() const { return this->shape()[0]; }
  Index columns() const { return this->shape()[1]; }
  T& operator()(Index i, Index j) { return this->data()[i * columns() + j]; }
  const T& operator()(Index i, Index j) const { return this->data()[i * columns() + j]; }
};

namespace detail {
/// The placement of `first` if every part's placement is guaranteed; otherwise an unknown node.
template <class... Parts>
HostPlacement joint_placement(const HostPlacement& first, const Parts&... rest) {
  return (rest.placement_guaranteed() && ...)
             ? first
             : HostPlacement(first.requested_numa_id(), unknown_numa_node);
}
}  // namespace detail

/// The three views of an LU operand.
template <class T>
struct HostLU : HostPlacement {
  explicit HostLU(Index n, HostMemoryOptions options = {})
      : factors(n, n, options), pivots(n, options), swaps(options) {
    HostPlacement::operator=(detail::joint_placement(factors, pivots, swaps));
  }

  std::array<Tensor, 3> tensors() { return {factors, pivots, swaps}; }

  HostMatrix<T> factors;
  HostVector<Index> pivots;
  HostScalar<Index> swaps;
};

/// The two views of an eigen operand. The eigenvectors are the columns of `vectors`.
template <class T>
struct HostEigen : HostPlacement {
  explicit HostEigen(Index n, HostMemoryOptions options = {})
      : values(n, options), vectors(n, n, options) {
    HostPlacement::operator=(detail::joint_placement(values, vectors));
  }

  std::array<Tensor, 2> tensors() { return {values, vectors}; }

  HostVector<T> values;
  HostMatrix<T> vectors;
};

}  // namespace hyperfold
