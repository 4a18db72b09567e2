// Blocking, packing and threading around the register tile.
//
// A block of B is packed to stay in L2. A few rows of A at a time are swept across it from L1, and
// read where they lie if they are contiguous. Threads take disjoint blocks of C and pack their own
// B, so they share nothing and never wait for each other.
#include "gemm/gemm.hpp"

#include "copy.hpp"
#include "gemm/gemv.hpp"
#include "gemm/tile.hpp"
#include "kernels.hpp"

namespace simd {
namespace {

/// The decisions that fix the order of each sum. They are made once, from the whole problem.
struct Method {
  bool pack_a;
  bool pack_b;
  Index depth;
};

/// The size of equal parts of `size`, each a multiple of `step` and about `most` or less.
constexpr Index even_part(Index size, Index most, Index step) {
  return size <= most ? size : round_up(divide_up(size, divide_up(size, most)), step);
}

template <class T>
Method choose_method(Matrix<const T> a, Matrix<const T> b) {
  const bool small_b = b.rows * b.columns * Index{sizeof(T)} <= unpacked_bytes;
  const bool few_rows = a.rows <= 2 * machine.tile_rows;
  const bool pack_b =
      b.column_stride != 1 || !(small_b || few_rows || b.row_stride <= tile_columns<T>);
  const bool small_a = a.rows * a.columns * Index{sizeof(T)} <= unpacked_bytes;
  const bool pack_a = a.column_stride != 1 && !small_a && a.rows > tile_columns<T>;
  const bool streams = !pack_b && !small_b && b.row_stride > tile_columns<T>;
  return {pack_a, pack_b, even_part(b.rows, streams ? streamed_depth : block_depth<T>, 8)};
}

template <class T>
void pack_b(Matrix<const T> b, T* panels) {
  constexpr Index width = tile_columns<T>;
  Index first = 0;
  if (b.column_stride == 1) {
    // Read along rows, a few at a time, and deal them out to the panels.
    first = b.columns / width * width;
    for (Index top = 0; top < b.rows; top += 8) {
      for (Index j = 0; j < first; j += width) {
        for (Index k = top; k < std::min(top + 8, b.rows); ++k) {
          const T* from = b.data + k * b.row_stride + j;
          T* to = panels + j * b.rows + k * width;
          unroll<machine.tile_vectors>(
              [&](int v) { store(to + v * lanes<T>, load(from + v * lanes<T>)); });
        }
      }
    }
  }
  for (Index j = first; j < b.columns; j += width) {
    const Index count = std::min(width, b.columns - j);
    copy_matrix<T>(b.column_range(j, count), {panels + j * b.rows, b.rows, count, width, 1});
  }
}

/// Sweeps the rows of `a` across the part of B that `job` holds.
template <class T>
void sweep(TileRow<T>& job, Matrix<const T> a, T* c, bool prefetch) {
  job.a_row_stride = a.row_stride;
  job.a_depth_stride = a.column_stride;
  for (Index i = 0; i < a.rows;) {
    const Index left = a.rows - i;
    // Two tiles of middling height beat a full one and a sliver.
    const Index rows = left <= tile_rows<T> ? left : std::min<Index>(tile_rows<T>, (left + 1) / 2);
    job.a = &a(i, 0);
    job.c = c + i * job.c_row_stride;
    i += rows;
    job.next_a = !prefetch ? nullptr : i < a.rows ? &a(i, 0) : job.a;
    multiply_tile_row(job, rows);
  }
}

template <class T>
void multiply_block(const Call& call, const Method& method, const Signs<T>& signs, bool accumulate,
                    Matrix<const T> a, Matrix<const T> b, Matrix<T> c) {
  const Index most_columns = block_columns<T> * std::max<Index>(1, block_depth<T> / method.depth);
  const Index width = even_part(c.columns, most_columns, tile_columns<T>);
  const Index height = method.pack_a ? std::min(c.rows, packed_rows) : c.rows;
  Scratch scratch(call);
  T* panels =
      method.pack_b ? scratch.array<T>(method.depth * round_up(width, tile_columns<T>)) : nullptr;
  const Matrix<T> slab =
      method.pack_a ? padded_matrix<T>(scratch, height, method.depth) : Matrix<T>{};

  for (Index j = 0; j < c.columns; j += width) {
    for (Index k = 0; k < b.rows; k += method.depth) {
      const Matrix<const T> block =
          b.block(k, j, std::min(method.depth, b.rows - k), std::min(width, c.columns - j));
      TileRow<T> job{.b = block.data,
                     .b_depth_stride = block.row_stride,
                     .b_panel_stride = tile_columns<T>,
                     .c_row_stride = c.row_stride,
                     .columns = block.columns,
                     .depth = block.rows,
                     .accumulate = accumulate || k > 0,
                     .signs = &signs};
      if (method.pack_b) {
        call.check_cancelled();
        pack_b(block, panels);
        job.b = panels;
        job.b_depth_stride = tile_columns<T>;
        job.b_panel_stride = tile_columns<T> * block.rows;
      }
      for (Index i = 0; i < c.rows; i += height) {
        Matrix<const T> rows = a.block(i, k, std::min(height, c.rows - i), block.rows);
        if (method.pack_a) {
          const Matrix<T> packed = slab.block(0, 0, rows.rows, rows.columns);
          copy_matrix<T>(rows, packed);
          rows = packed;
        }
        sweep(job, rows, &c(i, j), method.pack_b && rows.column_stride == 1);
      }
    }
  }
}

/// C's rows are contiguous.
template <class T>
void multiply_tiled(const Call& call, Update update, Conjugable<T> a, Conjugable<T> b,
                    Matrix<T> c) {
  const Method method = choose_method(a.stored, b.stored);
  const Signs<T> signs(update == Update::Subtract ? -1 : 1, a.conjugated, b.conjugated);
  const bool accumulate = update != Update::Assign;
  const Index rows_as_work = std::max<Index>(c.rows, machine.tile_rows);  // Fewer cost as much.
  const Index threads =
      call.threads() == 1
          ? 1
          : std::min(call.threads(),
                     useful_threads<T>(static_cast<double>(rows_as_work * c.columns) *
                                       static_cast<double>(b.rows())));
  if (threads == 1) {
    multiply_block(call, method, signs, accumulate, a.stored, b.stored, c);
    return;
  }

  // Cutting columns repeats the reading of A, and cutting rows the packing of B. Blocks of the
  // cache's width cost neither, so start from those, and even out the count with near squares.
  Index column_parts = method.pack_b ? divide_up(c.columns, block_columns<T>) : 1;
  Index row_parts = 1;
  const auto unbalanced = [&] {
    const Index parts = column_parts * row_parts;
    return parts < threads || (parts < 8 * threads && parts % threads != 0);
  };
  while (unbalanced()) {
    const bool cut_columns = c.columns / (column_parts + 1) >= tile_columns<T> &&
                             c.columns / column_parts * 2 > c.rows / row_parts;
    ++(cut_columns ? column_parts : row_parts);
  }
  const Index panels = divide_up(c.columns, tile_columns<T>);
  const Index strips = divide_up(c.rows, tile_rows<T>);
  call.parallel_for(column_parts * row_parts, [&](const Call& task, Index index) {
    const auto edge = [](Index part, Index parts, Index units, Index unit, Index size) {
      return std::min(size, part * units / parts * unit);
    };
    const Index left = edge(index / row_parts, column_parts, panels, tile_columns<T>, c.columns);
    const Index width =
        edge(index / row_parts + 1, column_parts, panels, tile_columns<T>, c.columns) - left;
    const Index top = edge(index % row_parts, row_parts, strips, tile_rows<T>, c.rows);
    const Index height = edge(index % row_parts + 1, row_parts, strips, tile_rows<T>, c.rows) - top;
    if (width > 0 && height > 0) {
      multiply_block(task, method, signs, accumulate, a.stored.row_range(top, height),
                     b.stored.column_range(left, width), c.block(top, left, height, width));
    }
  });
}

/// The stride of an axis of length 1 is arbitrary, so give it the one that suits every path.
template <class T>
void normalise(Matrix<T>& a) {
  a.row_stride = a.rows == 1 ? 1 : a.row_stride;
  a.column_stride = a.columns == 1 ? 1 : a.column_stride;
}

template <class T>
bool suits_gemv(Conjugable<T> a, Matrix<T> c) {
  return c.columns * 4 <= std::max<Index>(4, lanes<T>) && a.stored.column_stride == 1 &&
         a.columns() >= 2 * c.columns * lanes<T>;
}

}  // namespace

template <class T>
void gemm(const Call& call, Update update, std::type_identity_t<Conjugable<T>> a,
          std::type_identity_t<Conjugable<T>> b, Matrix<T> c) {
  if (c.rows == 0 || c.columns == 0 || b.rows() == 0) {
    if (update == Update::Assign) {
      fill(c, T{});
    }
    return;
  }
  normalise(a.stored);
  normalise(b.stored);
  normalise(c);
  const bool better_transposed =
      c.row_stride == 1 &&
      (c.column_stride != 1 || (c.columns == 1 && c.rows > 1 && a.stored.row_stride == 1));
  if (suits_gemv(a, c)) {
    gemv(call, update, a, b, c);
  } else if (suits_gemv(b.transposed(), c.transposed())) {
    gemv(call, update, b.transposed(), a.transposed(), c.transposed());
  } else if (better_transposed) {
    multiply_tiled(call, update, b.transposed(), a.transposed(), c.transposed());
  } else if (c.column_stride == 1) {
    multiply_tiled(call, update, a, b, c);
  } else {
    Scratch scratch(call);
    const Matrix<T> packed = scratch.matrix<T>(c.rows, c.columns);
    if (update != Update::Assign) {
      copy_matrix<T>(c, packed);
    }
    multiply_tiled(call, update, a, b, packed);
    copy_matrix<T>(packed, c);
  }
}

#define INSTANTIATE(T) \
  template void gemm<T>(const Call&, Update, Conjugable<T>, Conjugable<T>, Matrix<T>)
HYPERFOLD_FOR_EACH_NUMBER(INSTANTIATE);

}  // namespace simd
