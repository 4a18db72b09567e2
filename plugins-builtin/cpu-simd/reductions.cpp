// Sums and norms. Terms meet in a tree that depends only on the length and the layout.
#include "arithmetic.hpp"
#include "common/norms.hpp"
#include "kernels.hpp"

namespace simd {
namespace {

// A reduction says what each element contributes, and how contributions combine. Zero must be
// neutral, since absent lanes load as zero.

template <class T>
struct Summing {
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a + b; }
};

template <class T>
struct Elements : Summing<T> {
  static Vec<T> term(Vec<T> x) { return x; }
};

template <class T>
struct Products : Summing<T> {
  static Vec<T> term(Vec<T> x, Vec<T> y) { return Multiply::apply<T>(Conjugate::apply<T>(x), y); }
};

template <class T>
struct Squares : Summing<T> {
  static Vec<T> term(Vec<T> x) { return x * x; }
};

template <class T>
struct Magnitudes : Summing<T> {
  static Vec<T> term(Vec<T> x) {
    return is_complex<T> ? square_root(squared_magnitudes(x)) : absolute(x);
  }
};

template <class T>
struct LargestMagnitude : Magnitudes<T> {
  /// Magnitudes are ordered like their bits, with NaN above all.
  static Vec<T> combine(Vec<T> a, Vec<T> b) {
    return std::bit_cast<IntVec<T>>(absolute(a)) > std::bit_cast<IntVec<T>>(absolute(b)) ? a : b;
  }
};

template <class T>
Vec<T> gather(Vector<const T> x, Index first, Index count) {
  T elements[lanes<T>] = {};
  for (Index i = 0; i < count; ++i) {
    elements[i] = x[first + i];
  }
  return load(elements);
}

/// Combines `term(i)` over a range: short runs in sequence, and those as a balanced tree.
template <class Reduction, class Term>
auto tree(Index first, Index count, const Term& term) -> decltype(term(0)) {
  using V = decltype(term(0));
  if (count > 4 * reduction_run) {
    const Index half = round_up(count / 2, 4 * reduction_run);
    return Reduction::combine(tree<Reduction>(first, half, term),
                              tree<Reduction>(first + half, count - half, term));
  }
  V sums[4] = {};
  const Index end = first + count;
  for (; first + 4 <= end; first += 4) {
    unroll<4>([&](int i) { sums[i] = Reduction::combine(sums[i], term(first + i)); });
  }
  for (; first < end; ++first) {
    sums[0] = Reduction::combine(sums[0], term(first));
  }
  return Reduction::combine(Reduction::combine(sums[0], sums[1]),
                            Reduction::combine(sums[2], sums[3]));
}

template <class T, class Reduction, class... Operands>
Vec<T> reduce_range(Index first, Index count, Operands... x) {
  const Index whole = count / lanes<T>;
  const Index rest = count % lanes<T>;
  const auto at = [&](Index vector) { return first + vector * lanes<T>; };
  if (const bool packed = ((x.stride == 1) && ...); packed) {
    return Reduction::combine(
        tree<Reduction>(0, whole,
                        [&](Index v) { return Reduction::term(load(x.data + at(v))...); }),
        Reduction::term(Part<T>(rest).load(x.data + at(whole))...));
  }
  return tree<Reduction>(0, divide_up(count, lanes<T>), [&](Index v) {
    return Reduction::term(gather(x, at(v), v < whole ? lanes<T> : rest)...);
  });
}

/// One item, with lanes along its elements.
template <class T, class Reduction, class... Operands>
T reduce_along(const Call& call, Index size, Operands... x) {
  constexpr Index task_elements = task_bytes / sizeof(T);
  Vec<T> total;
  if (size <= 2 * task_elements) {
    total = reduce_range<T, Reduction>(0, size, x...);
  } else {
    const Index step = round_up(std::max(task_elements, size / 64), task_elements);
    Vec<T> parts[65];
    call.parallel_ranges(size, step, [&](const Call&, Index first, Index count) {
      parts[first / step] = reduce_range<T, Reduction>(first, count, x...);
    });
    total = tree<Reduction>(0, divide_up(size, step), [&](Index part) { return parts[part]; });
  }
  total = fold_lanes<is_complex<T> ? 2 : 1>(total, Reduction::combine);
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
      store(totals, tree<Reduction>(0, size, [&](Index i) {
              return Reduction::term(part.load(&columns[i])...);
            }));
    }(x[first]...);
    for (Index lane = 0; lane < count; ++lane) {
      finish(first + lane, totals[lane]);
    }
  }
}

template <class T, int Inputs>
struct Assessed {
  static Rejection assess(const Call& call, hf_assessment& needs) {
    needs.work = static_cast<double>(call.extent(0, 0) + 8);
    if (runs_across(call, Inputs)) {
      needs.batch_grain = 4 * lanes<T>;
    } else {
      needs.threads = call.extent(0, 0) * Index{sizeof(T)} / task_bytes / 2;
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
