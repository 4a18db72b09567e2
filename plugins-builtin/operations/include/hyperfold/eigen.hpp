// Eigen's matrices as operands of the typed functions. It needs your own Eigen, 3.4 or later.
#pragma once

#include <Eigen/Core>
#include <hyperfold/linalg.hpp>

namespace hyperfold {
namespace detail {

template <class A>
concept EigenDense = requires { typename A::PlainObject; } && requires(const A& value) {
  []<class Derived>(const ::Eigen::DenseBase<Derived>&) {}(value);
};

template <class A>
concept EigenInMemory = EigenDense<A> && (A::Flags & ::Eigen::DirectAccessBit) != 0;

/// Which of a matrix type's two axes always has length 1, or else -1.
template <class A>
inline constexpr int eigen_spare_axis = A::ColsAtCompileTime == 1   ? 1
                                        : A::RowsAtCompileTime == 1 ? 0
                                                                    : -1;

}  // namespace detail

/// Matrices, arrays, maps, blocks and transposes, with their own strides.
template <detail::EigenInMemory A>
struct Viewer<A> {
  static auto view(auto& value) {
    Shaped view(value.data(), {value.rows(), value.cols()}, {value.rowStride(), value.colStride()});
    view.spare_axis = detail::eigen_spare_axis<A>;
    return view;
  }
};

/// Other expressions, such as `a + b`, are evaluated for the call.
template <detail::EigenDense A>
  requires(!detail::EigenInMemory<A>)
struct Viewer<A> {
  static typename A::PlainObject evaluated(const A& value) { return value; }
};

/// A contiguous range of fixed-size matrices is a stack.
template <std::ranges::contiguous_range A>
  requires detail::EigenDense<std::ranges::range_value_t<A>> &&
           (!requires { typename A::PlainObject; })
struct Viewer<A> {
  using Item = std::ranges::range_value_t<A>;
  static_assert(std::same_as<Item, typename Item::PlainObject> && Item::SizeAtCompileTime > 0,
                "the matrices of a stack must have a fixed size, so that they are evenly spaced");

  static auto view(auto& items) {
    constexpr Index rows = Item::RowsAtCompileTime;
    constexpr Index columns = Item::ColsAtCompileTime;
    constexpr Index step = sizeof(Item) / sizeof(typename Item::Scalar);
    Shaped view(std::ranges::empty(items) ? nullptr : std::ranges::data(items)->data(),
                {std::ranges::ssize(items), rows, columns},
                {step, Item::IsRowMajor ? columns : 1, Item::IsRowMajor ? 1 : rows});
    view.spare_axis = detail::eigen_spare_axis<Item> < 0 ? -1 : detail::eigen_spare_axis<Item> + 1;
    return view;
  }
};

namespace detail {

template <class T>
using EigenRows = ::Eigen::Matrix<T, ::Eigen::Dynamic, ::Eigen::Dynamic, ::Eigen::RowMajor>;

template <class Matrix>
::Eigen::Map<Matrix> eigen_map(auto* data, const Shape& shape) {
  if (shape.size() > 2) {
    throw Error(ErrorKind::Value,
                "to_eigen: the array has " + std::to_string(shape.size()) +
                    " axes; expected at most 2. Write a stack into() a vector of matrices");
  }
  return {data, shape.empty() ? 1 : shape[0], shape.size() < 2 ? 1 : shape[1]};
}

}  // namespace detail

/// A view of a result with at most two axes. A vector becomes one column.
template <class T>
auto to_eigen(NdArray<T>& array) {
  return detail::eigen_map<detail::EigenRows<T>>(array.data(), array.shape());
}
template <class T>
auto to_eigen(const NdArray<T>& array) {
  return detail::eigen_map<const detail::EigenRows<T>>(array.data(), array.shape());
}
/// A temporary is copied, since a view of it would dangle.
template <class T>
detail::EigenRows<T> to_eigen(NdArray<T>&& array) {
  return to_eigen(array);
}

}  // namespace hyperfold
