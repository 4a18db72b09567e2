// Sums and norms. Terms meet in a tree that depends only on the length and the layout.
#include "arithmetic.hpp"
#include "common/norms.hpp"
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

/// The four real products are summed apart. For x = y the two that form the imaginary part are
/// equal, so it is exactly zero.
template <class R>
struct Products<std::complex<R>> : Summing<R> {
  struct Total {
    Vec<R> direct;
    Vec<R> crossed;
  };
  static constexpr int chains = 4;

  static Total add(Total total, Vec<R> x, Vec<R> y) {
    return {multiply_add(x, y, total.direct), multiply_add(x, swap_parts(y), total.crossed)};
  }
  using Summing<R>::combine;
  static Total combine(Total a, Total b) { return {a.direct + b.direct, a.crossed + b.crossed}; }
  static Vec<R> finish(Total total) {
    return shuffle<[](int i) { return i + i % 2 * int{lanes<R>}; }>(
        total.direct + swap_parts(total.direct), swap_parts(total.crossed) - total.crossed);
  }
};

template <class T>
struct Squares : Summing<T> {
  static Vec<T> add(Vec<T> total, Vec<T> x) { return multiply_add(x, x, total); }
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

template <class T>
[[gnu::noinline]] Vec<T> gather(Vector<const T> x, Index first, Index count) {
  T elements[lanes<T>] = {};
  for (Index i = 0; i < count; ++i) {
    elements[i] = x[first + i];
  }
  return load(elements);
}

/// Applies `add(total, i)` over a range: short runs in sequence, and those as a balanced tree.
template <class Reduction, class Add>
Reduction::Total tree(Index first, Index count, const Add& add) {
  using Total = Reduction::Total;
  constexpr int chains = Reduction::chains;
  if (count > chains * reduction_run) {
    // Left before right, so that memory is read in the order that prefetchers expect.
    const Index half = round_up(count / 2, chains * reduction_run);
    const Total left = tree<Reduction>(first, half, add);
    return Reduction::combine(left, tree<Reduction>(first + half, count - half, add));
  }
  Total totals[chains];
  unroll<chains>([&](int i) { totals[i] = Total{}; });
  const Index end = first + count;
  for (; first + chains <= end; first += chains) {
    unroll<chains>([&](int i) { totals[i] = add(totals[i], first + i); });
  }
  for (; first < end; ++first) {
    totals[chains - 1] = add(totals[chains - 1], first);
  }
  // Each pair's sum queues behind the others, which makes a balanced tree.
  Total queue[2 * chains];
  unroll<chains>([&](int i) { queue[i] = totals[i]; });
  unroll<chains - 1>(
      [&](int i) { queue[chains + i] = Reduction::combine(queue[2 * i], queue[2 * i + 1]); });
  return queue[2 * chains - 2];
}

template <class T, class Reduction, class... Operands>
Vec<T> reduce_range(Index first, Index count, Operands... x) {
  using Total = Reduction::Total;
  const Index whole = count / lanes<T>;
  const Index rest = count % lanes<T>;
  const auto at = [first](Index vector) { return first + vector * lanes<T>; };
  if (const bool packed = ((x.stride == 1) && ...); packed) {
    const Total total = tree<Reduction>(
        0, whole, [=](Total sum, Index v) { return Reduction::add(sum, load(x.data + at(v))...); });
    return Reduction::finish(Reduction::add(total, Part<T>(rest).load(x.data + at(whole))...));
  }
  return Reduction::finish(tree<Reduction>(0, divide_up(count, lanes<T>), [=](Total sum, Index v) {
    return Reduction::add(sum, gather(x, at(v), v < whole ? lanes<T> : rest)...);
  }));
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
    const Index step = round_up(divide_up(size, count), lanes<T>);
    Vec<T> parts[most_parts];
    // A thread takes neighbouring parts, which changes no sum.
    call.parallel_ranges(count, divide_up(count, tasks_per_thread * call.threads()),
                         [&](const Call&, Index first, Index taken) {
                           for (Index i = first; i < first + taken; ++i) {
                             parts[i] = reduce_range<T, Reduction>(
                                 i * step, std::min(step, size - i * step), x...);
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
         std::ranges::all_of(std::span(call.raw().views, inputs),
                             [](const hf_view& view) { return view.batch_stride == 1; });
}

/// Calls `finish(item, total)` for each item of a piece.
template <class T, class Reduction, class Finish, class... Batches>
void reduce(const Call& call, const Finish& finish, Batches... x) {
  const Index size = call.extent(0, 0);
  if (!runs_across(call, sizeof...(x))) {
    for (Index item = 0; item < call.batch_count(); ++item) {
      finish(item, reduce_along<T, Reduction>(call, size, x[item]...));
    }
    return;
  }
  for (Index first = 0; first < call.batch_count(); first += lanes<T>) {
    const Index count = std::min(lanes<T>, call.batch_count() - first);
    const Part<T> part(count);
    T totals[lanes<T>];
    [&](auto... columns) {
      store(totals, Reduction::finish(tree<Reduction>(0, size, [=](Reduction::Total sum, Index i) {
              return Reduction::add(sum, part.load(&columns[i])...);
            })));
    }(x[first]...);
    for (Index lane = 0; lane < count; ++lane) {
      finish(first + lane, totals[lane]);
    }
  }
}

template <class T, int Inputs>
struct Assessed {
  static Rejection assess(const Call& call, hf_assessment& needs) {
    needs.work = streaming_work<T>(Inputs * call.extent(0, 0)) + 8;
    if (runs_across(call, Inputs)) {
      needs.batch_grain = 4 * lanes<T>;
    } else {
      needs.threads = call.extent(0, 0) * Inputs * Index{sizeof(T)} / task_bytes;
    }
    return accepted;
  }
};

template <class T>
struct Sum : Assessed<T, 1> {
  static void run(const Call& call, Batch<Vector<const T>> x, Batch<T&> out) {
    reduce<T, Elements<T>>(call, [&](Index item, T total) { out[item] = total; }, x);
  }
};

template <class T>
struct Inner : Assessed<T, 2> {
  static void run(const Call& call, Batch<Vector<const T>> x, Batch<Vector<const T>> y,
                  Batch<T&> out) {
    reduce<T, Products<T>>(call, [&](Index item, T total) { out[item] = total; }, x, y);
  }
};

template <class T>
struct Norm : Assessed<T, 1> {
  using R = Real<T>;

  static void run(const Call& call, Batch<Vector<const T>> x, Batch<R&> out) {
    const double order = call.real(0);
    // Squares are not scaled here. If they overflowed, or underflow could matter, start again with
    // care.
    const R least = std::sqrt(static_cast<R>(call.extent(0, 0)) * tiny<T>) / epsilon<T>;
    const auto finish = [&](Index item, R norm, bool squared) {
      out[item] = !squared || (norm >= least && norm <= huge<T>)
                      ? norm
                      : common::vector_norm(x[item], order);
    };
    const auto finish_magnitudes = [&](Index item, T total) {
      finish(item, std::real(total), is_complex<T>);
    };
    if (order == 2) {
      reduce<T, Squares<T>>(
          call,
          [&](Index item, T total) {
            finish(item, std::sqrt(std::real(total) + std::imag(total)), true);
          },
          x);
    } else if (order == 1) {
      reduce<T, Magnitudes<T>>(call, finish_magnitudes, x);
    } else if (order == infinity<double>) {
      reduce<T, LargestMagnitude<T>>(call, finish_magnitudes, x);
    } else {
      for (Index item = 0; item < x.count; ++item) {
        out[item] = common::vector_norm(x[item], order);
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
