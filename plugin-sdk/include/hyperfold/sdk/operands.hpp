// How the type of a kernel's parameter becomes a format, and a view becomes an argument.
#pragma once

#include <hyperfold/plugin.h>

#include <hyperfold/sdk/failure.hpp>
#include <hyperfold/sdk/views.hpp>

namespace hyperfold::sdk {

/// For each parameter type: its `format`, how many views it takes, and `get(views, item)`.
template <class Parameter>
struct OperandTraits;

/// All the items of a piece, for a kernel that runs its own loop: `Batch<Matrix<const T>>`, or
/// `Batch<T&>` for scalars. Either all of a kernel's operands are batches or none is.
template <class Item>
struct Batch {
  const hf_view* views;
  Index count;

  Item operator[](Index item) const { return OperandTraits<Item>::get(views, item); }
  Index stride() const { return views->batch_stride; }
};

/// A batch of scalars as one vector.
template <class T>
Vector<T> as_vector(Batch<T&> batch) {
  return {static_cast<T*>(batch.views->data), batch.count, batch.stride()};
}

/// An output whose previous values the kernel reads.
template <class View>
struct ReadWrite : View {};

/// A whole piece of an operand with any number of core axes, as the host gave it.
template <class T>
struct Array {
  const hf_view& view;
};

namespace detail {

template <class T, hf_kind Kind, std::uint32_t Layout, std::uint32_t Flags = 0, int Views = 1>
struct Described {
  static constexpr hf_format format{
      sizeof(hf_format), Kind, std::is_const_v<T> ? HF_READ : HF_WRITE, dtype_of<T>, Layout, Flags};
  static constexpr int view_count = Views;
  static constexpr bool is_batch = false;
};

template <class T>
T* item_data(const hf_view& view, Index item) {
  return static_cast<T*>(view.data) + item * view.batch_stride;
}

template <class T>
Vector<T> vector_at(const hf_view& view, Index item) {
  return {item_data<T>(view, item), view.extents[0], view.strides[0]};
}

template <class T>
Matrix<T> matrix_at(const hf_view& view, Index item) {
  return {item_data<T>(view, item), view.extents[0], view.extents[1], view.strides[0],
          view.strides[1]};
}

}  // namespace detail

template <class T>
struct OperandTraits<T&> : detail::Described<T, HF_SCALAR, HF_STRIDED> {
  static T& get(const hf_view* views, Index item) { return *detail::item_data<T>(*views, item); }
};

template <class T>
struct OperandTraits<Vector<T>> : detail::Described<T, HF_VECTOR, HF_STRIDED> {
  static Vector<T> get(const hf_view* views, Index item) {
    return detail::vector_at<T>(*views, item);
  }
};

template <class T>
struct OperandTraits<Contiguous<T>> : detail::Described<T, HF_VECTOR, HF_ROW_MAJOR> {
  static Contiguous<T> get(const hf_view* views, Index item) {
    return {{detail::item_data<T>(*views, item), views->extents[0], 1}};
  }
};

template <class T>
struct OperandTraits<Matrix<T>> : detail::Described<T, HF_MATRIX, HF_STRIDED> {
  static Matrix<T> get(const hf_view* views, Index item) {
    return detail::matrix_at<T>(*views, item);
  }
};

template <class T>
struct OperandTraits<RowMajor<T>> : detail::Described<T, HF_MATRIX, HF_ROW_MAJOR> {
  static RowMajor<T> get(const hf_view* views, Index item) {
    const Index* extents = views->extents;
    return {{detail::item_data<T>(*views, item), extents[0], extents[1], extents[1], 1}};
  }
};

template <class T>
struct OperandTraits<ColumnMajor<T>> : detail::Described<T, HF_MATRIX, HF_COLUMN_MAJOR> {
  static ColumnMajor<T> get(const hf_view* views, Index item) {
    const Index* extents = views->extents;
    return {{detail::item_data<T>(*views, item), extents[0], extents[1], 1, extents[0]}};
  }
};

template <class T>
struct OperandTraits<Conjugable<T>>
    : detail::Described<const T, HF_MATRIX, HF_STRIDED, HF_CONJUGATE> {
  static Conjugable<T> get(const hf_view* views, Index item) {
    return {detail::matrix_at<const T>(*views, item), (views->flags & HF_CONJUGATE) != 0};
  }
};

template <class T>
struct OperandTraits<LU<T>> : detail::Described<T, HF_LU, HF_ROW_MAJOR, 0, 3> {
  static LU<T> get(const hf_view* views, Index item) {
    const LU<T> lu{OperandTraits<RowMajor<T>>::get(views, item),
                   OperandTraits<Contiguous<IndexLike<T>>>::get(views + 1, item),
                   detail::item_data<IndexLike<T>>(views[2], item)};
    // Check an input's pivots: the caller may pass any values, and they are used as indices.
    for (Index i = 0; std::is_const_v<T> && i < lu.pivots.size; ++i) {
      if (lu.pivots[i] < 0 || lu.pivots[i] >= lu.pivots.size) {
        refuse("pivot ", i, " is ", lu.pivots[i], "; expected a row from 0 to ",
               lu.pivots.size - 1);
      }
    }
    return lu;
  }
};

template <class T>
struct OperandTraits<EigenSystem<T>> : detail::Described<T, HF_EIGEN, HF_STRIDED, 0, 2> {
  static EigenSystem<T> get(const hf_view* views, Index item) {
    return {detail::vector_at<T>(views[0], item), detail::matrix_at<T>(views[1], item)};
  }
};

template <class Plane>
struct OperandTraits<Split<Plane>> : OperandTraits<Plane> {
  static constexpr hf_format format = [] {
    hf_format split = OperandTraits<Plane>::format;
    split.dtype = complex_dtype(split.dtype);
    split.flags = HF_SPLIT;
    return split;
  }();
  static Split<Plane> get(const hf_view* views, Index item) {
    hf_view second = *views;
    second.data = second.imaginary;
    return {OperandTraits<Plane>::get(views, item), OperandTraits<Plane>::get(&second, item)};
  }
};

template <class View>
struct OperandTraits<ReadWrite<View>> : OperandTraits<View> {
  static constexpr hf_format format = [] {
    hf_format preserved = OperandTraits<View>::format;
    preserved.access = HF_READ_WRITE;
    return preserved;
  }();
  static ReadWrite<View> get(const hf_view* views, Index item) {
    return {OperandTraits<View>::get(views, item)};
  }
};

// For Batch and Array, get's second argument is the number of items and not an item's index.
template <class Item>
struct OperandTraits<Batch<Item>> : OperandTraits<Item> {
  static constexpr bool is_batch = true;
  static Batch<Item> get(const hf_view* views, Index count) { return {views, count}; }
};

template <class T>
struct OperandTraits<Array<T>> : detail::Described<T, HF_ARRAY, HF_STRIDED> {
  static constexpr bool is_batch = true;
  static Array<T> get(const hf_view* views, Index) { return {*views}; }
};

}  // namespace hyperfold::sdk
