// Sums and norms. Terms are added in a tree that depends only on the length and the layout.
#include "arithmetic.hpp"
#include "common/norms.hpp"
#include "dot.hpp"
#include "kernels.hpp"

namespace simd {
namespace {

// A reduction says how an element joins a running total, and how totals combine. Zero must be
// neutral, since absent lanes load as zero.

template <class T>
struct Summing {
  using Total = Vec<T>;
  /// Independent totals, to hide the latency of adding to one.
  static constexpr int chains = 8;
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a + b; }
  static Vec<T> finish(Vec<T> total) { return total; }
};

template <class T>
struct Elements : Summing<T> {
  static Vec<T> add(Vec<T> total, Vec<T> x) { return total + x; }
};

template <class T>
struct Products : Summing<T> {
  static Vec<T> add(Vec<T> total, Vec<T> x, Vec<T> y) { return multiply_add(x, y, total); }
};

template <class R>
struct Products<std::complex<R>> : Summing<R> {
  using Total = Dot<std::complex<R>, true>;
  static constexpr int chains = 4;

  static Total add(Total total, Vec<R> x, Vec<R> y) {
    total.add(in_register(x), in_register(y));
    return total;
  }

  using Summing<R>::combine;
  static Total combine(Total a, Total b) { return a + b; }
  static Vec<R> finish(Total total) { return total.sums(); }
};

template <class T>
struct Squares : Summing<T> {
  static Vec<T> add(Vec<T> total, Vec<T> x) {
    x = in_register(x);
    return multiply_add(x, x, total);
  }
};

template <class T>
Vec<T> magnitudes(Vec<T> x) {
  return is_complex<T> ? square_root(squared_magnitudes(x)) : absolute(x);
}

template <class T>
struct Magnitudes : Summing<T> {
  static constexpr int chains = 4;
  static Vec<T> add(Vec<T> total, Vec<T> x) { return total + magnitudes<T>(x); }
};

template <class T>
struct LargestMagnitude : Magnitudes<T> {
  static Vec<T> add(Vec<T> total, Vec<T> x) { return combine(total, magnitudes<T>(x)); }
  /// Magnitudes are ordered like their bits, with NaN above all.
  static Vec<T> combine(Vec<T> a, Vec<T> b) {
    return std::bit_cast<IntVec<T>>(absolute(a)) > std::bit_cast<IntVec<T>>(absolute(b)) ? a : b;
  }
};

/// A leaf of the tree: a short run of contiguous elements, added in several chains.
template <class T, class Reduction, class... Pointers>
[[gnu::flatten, gnu::noinline]] Vec<T> reduce_run(Index size, Pointers... x) {
  using Total = Reduction::Total;
  constexpr int chains = Reduction::chains;
  Total totals[2 * chains];
  unroll<chains>([&](int i) { totals[i] = Total{}; });
  for (; size >= chains * vector_length<T>;
       size -= chains * vector_length<T>, ((x += chains * vector_length<T>), ...)) {
    unroll<chains>(
        [&](int i) { totals[i] = Reduction::add(totals[i], load(x + i * vector_length<T>)...); });
  }
  for_each_vector<T>(size, [&](Index i, auto access) {
    totals[chains - 1] = Reduction::add(totals[chains - 1], access.load(x + i)...);
  });
  // Append each pair's sum to the array, to be paired in turn, which makes a balanced tree.
  unroll<chains - 1>(
      [&](int i) { totals[chains + i] = Reduction::combine(totals[2 * i], totals[2 * i + 1]); });
  return Reduction::finish(totals[2 * chains - 2]);
}

template <class T, class Reduction>
constexpr Index run_length = Reduction::chains * reduction_run * vector_length<T>;

/// Copies `x` to contiguous memory.
template <class T>
[[gnu::noinline]] void gather(Vector<const T> x, T* target) {
  constexpr int parts = is_complex<T> ? 2 : 1;
  constexpr int width = width_of<Vec<T>>;
  Index i = 0;
  // The last element is left over, so that nothing beyond it is read.
  const auto by_vectors = [&](const auto& vector) {
    for (; i + vector_length<T> < x.size; i += vector_length<T>) {
      store(target + i, vector(&x[i]));
    }
  };
  if (x.stride == 2) {
    by_vectors([](const T* from) {
      return shuffle<[](int j) { return 2 * j - j % parts; }>(load(from),
                                                              load(from + vector_length<T>));
    });
  } else if (x.stride == -1) {
    by_vectors([](const T* from) {
      const Vec<T> v = load(from + 1 - vector_length<T>);
      return shuffle<[](int j) { return width - parts - j + 2 * (j % parts); }>(v, v);
    });
  } else {
    by_vectors(
        [&](const T* from) { return load_each<T>([&](int j) { return from + j * x.stride; }); });
  }
  for (; i < x.size; ++i) {
    std::memcpy(static_cast<void*>(target + i), &x[i], sizeof(T));
  }
}

template <class T, class Reduction, class... Operands>
[[gnu::noinline]] Vec<T> reduce_strided_run(Index first, Index count, const Operands&... x) {
  Vec<T> buffers[sizeof...(x)][Reduction::chains * reduction_run];
  int used = 0;
  const auto packed = [&](Vector<const T> source) -> const T* {
    T* buffer = reinterpret_cast<T*>(buffers[used++]);
    gather(source.segment(first, count), buffer);
    return buffer;
  };
  return reduce_run<T, Reduction>(count, packed(x)...);
}

template <class T, class Reduction, class... Operands>
Vec<T> reduce_range(Index first, Index count, const Operands&... x) {
  if (count <= run_length<T, Reduction>) {
    const bool packed = ((x.stride == 1) && ...);
    return packed ? reduce_run<T, Reduction>(count, x.data + first...)
                  : reduce_strided_run<T, Reduction>(first, count, x...);
  }
  // Left before right, so that memory is read in the order that prefetchers expect.
  const Index half = round_up(count / 2, run_length<T, Reduction>);
  const Vec<T> left = reduce_range<T, Reduction>(first, half, x...);
  return Reduction::combine(left, reduce_range<T, Reduction>(first + half, count - half, x...));
}

/// Like reduce_range, but checks for cancellation. A thread may run up to 64 parts in a row.
template <class T, class Reduction, class... Operands>
Vec<T> reduce_part(const Call& call, Index first, Index count, const Operands&... x) {
  if (count <= common::work_between_checks / 4) {
    return reduce_range<T, Reduction>(first, count, x...);
  }
  call.check_cancelled();
  const Index half = round_up(count / 2, run_length<T, Reduction>);
  const Vec<T> left = reduce_part<T, Reduction>(call, first, half, x...);
  return Reduction::combine(left,
                            reduce_part<T, Reduction>(call, first + half, count - half, x...));
}

template <class T>
struct Rows {
  [[gnu::always_inline]] Vec<T> load(Index i, Index j, Index columns, auto access) const {
    const T* const row = data + i * stride;
    return step == 1
               ? access.load(row + j)
               : load_each<T>([&](int k) { return row + std::min(j + k, columns - 1) * step; });
  }

  const T* data;
  Index stride;
  Index step;
};

/// A leaf of the tree below: a few rows, added in four chains.
template <class T, class Reduction, class... Operands>
[[gnu::flatten, gnu::noinline]] void reduce_rows(Index count, Index columns, T* out,
                                                 Operands... x) {
  for_each_vector<T>(columns, [&](Index j, auto access) {
    typename Reduction::Total totals[4];
    unroll<4>([&](int chain) { totals[chain] = typename Reduction::Total{}; });
    const auto add = [&](int chain, Index i) {
      // The next leaf, or the next matrix of a stack, usually follows this one's last row.
      (__builtin_prefetch(x.data + (i + count) * x.stride + j * x.step), ...);
      totals[chain] = Reduction::add(totals[chain], x.load(i, j, columns, access)...);
    };
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      unroll<4>([&](int chain) { add(chain, i + chain); });
    }
    for (; i < count; ++i) {
      add(3, i);
    }
    store(out + j, Reduction::finish(Reduction::combine(Reduction::combine(totals[0], totals[1]),
                                                        Reduction::combine(totals[2], totals[3]))));
  });
}

/// Reduces the columns of each `x`, with an item in each lane. The totals go in the first row of
/// `totals`, whose other rows hold one partial result for each level of the tree.
template <class T, class Reduction, class... Operands>
void reduce_columns(const Call& call, Index first, Index count, Matrix<T> totals,
                    const Operands&... x) {
  // The prefetcher tracks each long row as a separate stream, so a leaf takes few long rows.
  const bool short_rows = ((std::abs(x.row_stride) * Index{sizeof(T)} <= narrow_row_bytes) && ...);
  const Index leaf = short_rows ? 4 * reduction_run : reduction_run;
  T* own = totals.data;
  if (count <= leaf) {
    reduce_rows<T, Reduction>(
        count, totals.columns, own,
        Rows<T>{x.data + first * x.row_stride, x.row_stride, x.column_stride}...);
    return;
  }
  if (count * totals.columns > common::work_between_checks) {
    call.check_cancelled();
  }
  const Index half = round_up(count / 2, leaf);
  reduce_columns<T, Reduction>(call, first, half, totals, x...);
  reduce_columns<T, Reduction>(call, first + half, count - half,
                               totals.row_range(1, totals.rows - 1), x...);
  for (Index j = 0; j < totals.columns; j += vector_length<T>) {
    store(own + j, Reduction::combine(load(own + j), load(own + totals.row_stride + j)));
  }
}

/// One item, with lanes along its elements.
template <class T, class Reduction, class... Operands>
T reduce_along(const Call& call, Index size, Operands... x) {
  constexpr Index most_parts = 64;
  const auto count = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(
      std::min(most_parts, size * Index{sizeof(T) * sizeof...(x)} / task_bytes))));
  Vec<T> total;
  if (count < 2) {
    total = reduce_range<T, Reduction>(0, size, x...);
  } else {
    const Index step = round_up(divide_up(size, count), vector_length<T>);
    Vec<T> parts[most_parts];
    // Each thread takes consecutive parts, which its caches may hold. The sums are unaffected.
    call.parallel_ranges(
        count, divide_up(count, call.threads()), [&](const Call& task, Index first, Index taken) {
          for (Index i = first; i < first + taken; ++i) {
            parts[i] =
                reduce_part<T, Reduction>(task, i * step, std::min(step, size - i * step), x...);
          }
        });
    for (Index half = count / 2; half > 0; half /= 2) {
      for (Index i = 0; i < half; ++i) {
        parts[i] = Reduction::combine(parts[i], parts[i + half]);
      }
    }
    total = parts[0];
  }
  total = fold_lanes<is_complex<T> ? 2 : 1>(
      total, [](Vec<T> a, Vec<T> b) { return Reduction::combine(a, b); });
  T result;
  std::memcpy(static_cast<void*>(&result), &total, sizeof result);
  return result;
}

/// Whether neighbouring items are nearer in memory than neighbouring elements, as for column sums.
bool runs_across(const Call& call, int inputs) {
  return call.batch_total() > 1 &&
         std::ranges::all_of(std::span(call.raw().views, inputs), [](const hf_view& view) {
           return view.batch_stride == 1 ||
                  (view.batch_stride != 0 &&
                   std::abs(view.batch_stride) * vector_length<float> <= std::abs(view.strides[0]));
         });
}

/// Whether the items are so short that a few are best reduced together.
template <class T>
bool are_short(const Call& call, int inputs) {
  const bool packed = std::ranges::all_of(std::span(call.raw().views, inputs),
                                          [](const hf_view& view) { return view.strides[0] == 1; });
  return call.batch_total() >= vector_length<T> &&
         call.extent(0, 0) <= (packed ? 2 * reduction_run * vector_length<T> : reduction_run);
}

/// The totals of a vector's length of items. Any beyond `last` repeat that one.
template <class T, class Reduction, class... Operands>
[[gnu::flatten]] Vec<T> reduce_together(Index last, const Operands&... x) {
  using Total = Reduction::Total;
  const Index size = std::min({x.columns...});
  const auto start = [last](const Matrix<const T>& items, int i) {
    return items.data + std::min<Index>(i, last) * items.row_stride;
  };
  if (((x.column_stride != 1) || ...)) {
    Total total{};
    for (Index j = 0; j < size; ++j) {
      total = Reduction::add(
          total, load_each<T>([&](int i) { return start(x, i) + j * x.column_stride; })...);
    }
    return Reduction::finish(total);
  }
  Total totals[vector_length<T>];
  unroll<vector_length<T>>([&](int i) { totals[i] = Total{}; });
  for_each_vector<T>(size, [&](Index j, auto access) {
    unroll<vector_length<T>>(
        [&](int i) { totals[i] = Reduction::add(totals[i], access.load(start(x, i) + j)...); });
  });
  Vec<T> rows[vector_length<T>];
  unroll<vector_length<T>>([&](int i) { rows[i] = Reduction::finish(totals[i]); });
  return fold_each<T>(rows, [](Vec<T> a, Vec<T> b) { return Reduction::combine(a, b); });
}

/// Calls `finish(first, totals)` with the totals of consecutive items, for all those of a piece.
template <class T, class Reduction, class Finish, class... Batches>
void reduce(const Call& call, const Finish& finish, Batches... x) {
  const Index size = call.extent(0, 0);
  if (!runs_across(call, sizeof...(x)) && are_short<T>(call, sizeof...(x))) {
    const Index items = call.batch_count();
    for (Index first = 0; first < items; first += vector_length<T>) {
      const Index count = std::min(vector_length<T>, items - first);
      T totals[vector_length<T>];
      store(totals, reduce_together<T, Reduction>(
                        count - 1, Matrix<const T>{x[first].data, count, size, x.stride(),
                                                   x[first].stride}...));
      finish(first, std::span<const T>(totals, count));
    }
    return;
  }
  if (!runs_across(call, sizeof...(x))) {
    for (Index item = 0; item < call.batch_count(); ++item) {
      const T total = reduce_along<T, Reduction>(call, size, x[item]...);
      finish(item, std::span(&total, 1));
    }
    return;
  }
  constexpr Index most = reduced_row_bytes / sizeof(T);
  if (size <= reduction_run && call.batch_count() <= most) {
    Vec<T> vectors[most / vector_length<T>];
    T* const totals = reinterpret_cast<T*>(vectors);
    reduce_rows<T, Reduction>(size, call.batch_count(), totals,
                              Rows<T>{x[0].data, x[0].stride, x.stride()}...);
    finish(0, std::span<const T>(totals, call.batch_count()));
    return;
  }
  Scratch scratch(call);
  const Matrix<T> totals = padded_matrix<T>(
      scratch, std::bit_width(static_cast<std::uint64_t>(size / reduction_run)) + 1,
      std::min(most, call.batch_count()));
  for (Index first = 0; first < call.batch_count(); first += most) {
    const Index count = std::min(most, call.batch_count() - first);
    reduce_columns<T, Reduction>(
        call, 0, size, totals.column_range(0, count),
        Matrix<const T>{x[first].data, size, count, x[first].stride, x.stride()}...);
    finish(first, std::span<const T>(totals.data, count));
  }
}

template <class T, int Inputs>
struct Assessed {
  static Rejection assess(const Call& call, hf_assessment& needs) {
    // Elements that lie apart bring their neighbours into the cache too.
    const Index spread =
        runs_across(call, Inputs) ? 1 : std::clamp<Index>(std::abs(call.view(0).strides[0]), 1, 8);
    needs.work = streaming_work<T>(Inputs * spread * call.extent(0, 0)) + 8;
    if (runs_across(call, Inputs)) {
      // Pieces should cover long runs of each row, yet be numerous enough to share among threads.
      needs.batch_grain =
          std::min<Index>(reduced_row_bytes / sizeof(T),
                          round_up(divide_up(call.batch_total(), 8), 4 * vector_length<T>));
    } else {
      needs.batch_grain = are_short<T>(call, Inputs) ? vector_length<T> : 1;
      needs.threads = call.extent(0, 0) * Inputs * spread * Index{sizeof(T)} / task_bytes;
    }
    return accepted;
  }
};

template <class T>
auto writer_of(Batch<T&> batch) {
  return [out = as_vector(batch)](Index first, std::span<const T> totals) {
    copy(Vector<const T>{totals.data(), std::ssize(totals)}, out.from(first));
  };
}

template <class T>
struct Sum : Assessed<T, 1> {
  static void run(const Call& call, Batch<Vector<const T>> x, Batch<T&> out) {
    reduce<T, Elements<T>>(call, writer_of(out), x);
  }
};

template <class T>
struct Inner : Assessed<T, 2> {
  static void run(const Call& call, Batch<Vector<const T>> x, Batch<Vector<const T>> y,
                  Batch<T&> out) {
    reduce<T, Products<T>>(call, writer_of(out), x, y);
  }
};

template <class T>
struct Norm : Assessed<T, 1> {
  using R = Real<T>;

  static void run(const Call& call, Batch<Vector<const T>> x, Batch<R&> out) {
    const double order = call.real(0);
    // Squares are not scaled here. If they overflowed, or underflow could matter, recompute with
    // common::vector_norm, which scales.
    const R least = std::sqrt(static_cast<R>(call.extent(0, 0)) * tiny<T>) / epsilon<T>;
    const Vector<R> norms = as_vector(out);
    const auto finish = [&](Index first, std::span<const T> totals, bool takes_root) {
      for_each_vector<T>(std::ssize(totals), [&](Index i, auto access) {
        Vec<T> v = access.load(totals.data() + i);
        v = takes_root ? square_root(is_complex<T> ? v + swap_parts(v) : v) : v;
        const Index count = std::min(vector_length<T>, std::ssize(totals) - i);
        T numbers[vector_length<T>];
        store(numbers, v);
        for (Index j = 0; j < count; ++j) {
          const R norm = std::real(numbers[j]);
          const bool is_right =
              !(takes_root || is_complex<T>) || (norm >= least && norm <= huge<T>);
          norms[first + i + j] =
              is_right ? norm : common::vector_norm(x[first + i + j], order, &call);
        }
      });
    };
    const auto finish_magnitudes = [&](Index first, std::span<const T> totals) {
      finish(first, totals, false);
    };
    if (order == 2) {
      reduce<T, Squares<T>>(
          call, [&](Index first, std::span<const T> totals) { finish(first, totals, true); }, x);
    } else if (order == 1) {
      reduce<T, Magnitudes<T>>(call, finish_magnitudes, x);
    } else if (order == infinity<double>) {
      reduce<T, LargestMagnitude<T>>(call, finish_magnitudes, x);
    } else {
      for (Index item = 0; item < x.count; ++item) {
        out[item] = common::vector_norm(x[item], order, &call);
      }
    }
  }
};

}  // namespace

void add_reductions(Registry& registry) {
  const Algorithm tree{"vector tree", "n", "0", HF_BACKWARD_STABLE, HF_ORDER_PARALLEL_TREE};
  registry.add_kernels<Sum>(Numbers{}, "hyperfold.sum", tree);
  registry.add_kernels<Inner>(Numbers{}, "hyperfold.inner", tree);
  registry.add_kernels<Norm>(Numbers{}, "hyperfold.norm", tree);
}

}  // namespace simd
