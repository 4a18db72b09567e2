#pragma once

#include <hyperfold/lanes/product.hpp>

#include "dot.hpp"
#include "stacks/group.hpp"
#include "stacks/row_product.hpp"

namespace simd::stacks {

template <class T>
Rejection assess_product(const Call& call, hf_assessment& needs, Index more_elements) {
  if (call.batch_total() < Pack<T>::width) {
    return too_few;
  }
  Index elements = more_elements;
  for (const hf_view& view : std::span(call.raw().views, call.raw().view_count)) {
    const Index size = view.extents[0] * view.extents[1];
    if (size == 0 || size > most_product_elements) {
      return wrong_size;
    }
    elements += size;
  }
  needs.scratch_bytes = std::max(elements * Index{sizeof(Pack<T>)}, 2 * temporary_bytes);
  // The smallest products spend their time moving elements.
  needs.work =
      static_cast<double>(call.extent(0, 0) * call.extent(0, 1) * call.extent(1, 1) + 4 * elements);
  needs.batch_grain = product_grain;
  return accepted;
}

/// An input and its lane storage, in the same layout so that each item is copied as one run.
template <class T>
struct Factor {
  Factor(Scratch& scratch, const hf_view& view)
      : place(view.strides[0] == 1
                  ? lane_matrix<T>(scratch, view.extents[1], view.extents[0]).transposed()
                  : lane_matrix<T>(scratch, view.extents[0], view.extents[1])),
        transfer(view, place) {}

  Matrix<Pack<T>> place;
  Transfer<T> transfer;
};

/// Whether an operand's rows are contiguous and at least a SIMD vector long.
template <class T>
bool has_long_rows(const hf_view& view) {
  return view.strides[1] == 1 && view.extents[1] >= vector_length<T>;
}

/// Whether columns are contiguous and both sides at least a vector long, as `pack_rows` needs.
template <class T>
bool has_long_columns(const hf_view& view) {
  return view.strides[0] == 1 && std::min(view.extents[0], view.extents[1]) >= vector_length<T>;
}

/// Calls `body(first, count, temporary, other_temporary)` on as many items as a temporary holds.
template <class T, class Body>
void with_temporaries(const Call& call, Index elements_per_item, const Body& body) {
  constexpr Index elements = temporary_bytes / Index{sizeof(T)};
  Scratch scratch(call);
  T* const memory = scratch.array<T>(2 * elements);
  const Index step = elements / elements_per_item;
  for (Index first = 0; first < call.batch_count(); first += step) {
    body(first, std::min(step, call.batch_count() - first), memory, memory + elements);
  }
}

template <class T>
struct Matmul {
  static constexpr int rank = stack_rank;

  static void run(const Call& call, Batch<Conjugable<T>> left, Batch<Conjugable<T>> right,
                  Batch<Matrix<T>> out) {
    using Input = Sequence<const T>;
    const hf_view& a = call.view(0);
    const hf_view& b = call.view(1);
    const hf_view& c = call.view(2);
    if (has_long_rows<T>(c) && has_long_rows<T>(b)) {
      RowProduct<T>{Input::of(a, 0), Input::of(b, 0), Sequence<T>::of(c, 0)}.compute(
          call.batch_count());
    } else if (has_long_rows<T>(c) && has_long_columns<T>(b)) {
      with_temporaries<T>(
          call, b.extents[0] * b.extents[1], [&](Index first, Index count, T* rows, T*) {
            RowProduct<T>{Input::of(a, first), pack_rows(Input::of(b, first), count, rows),
                          Sequence<T>::of(c, first)}
                .compute(count);
          });
    } else if (takes_rows(call)) {
      for (Index item = 0; item < call.batch_count(); ++item) {
        dot_rows(left[item].stored, right[item].stored.data, out[item].data);
      }
    } else {
      in_lanes(call);
    }
  }

  /// Whether it is a product with a vector, for dot_rows.
  static bool takes_rows(const Call& call) {
    const hf_view& a = call.view(0);
    const hf_view& x = call.view(1);
    return x.extents[1] == 1 && has_long_rows<T>(a) && x.strides[0] == 1 &&
           call.view(2).strides[0] == 1 && ((a.flags | x.flags) & HF_CONJUGATE) == 0;
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    if (takes_rows(call) && call.batch_total() >= Pack<T>::width &&
        std::max(call.extent(0, 0), call.extent(0, 1)) <= 2 * longest_stacked_vector) {
      needs.work = streaming_work<T>(call.extent(0, 0) * call.extent(0, 1));
      return accepted;
    }
    return call.extent(1, 1) == 1 && call.extent(1, 0) > longest_stacked_vector
               ? "the vector is long enough for the matrix-vector kernel"
               : assess_product<T>(call, needs, 0);
  }

  /// out = a x, with a vector's length of rows at a time.
  [[gnu::always_inline]] static void dot_rows(Matrix<const T> a, const T* x, T* out) {
    for_each_vector<T>(a.rows, [&](Index top, auto rows) {
      Dot<T, false> dots[vector_length<T>];
      for_each_vector<T>(a.columns, [&](Index j, auto access) {
        const Vec<T> factor = access.load(x + j);
        unroll<vector_length<T>>(
            [&](int i) { dots[i].add(access.load(&a(std::min(top + i, a.rows - 1), j)), factor); });
      });
      Vec<T> sums[vector_length<T>];
      unroll<vector_length<T>>([&](int i) { sums[i] = dots[i].sums(); });
      rows.store(out + top, fold_each<T>(sums, std::plus()));
    });
  }

  static void in_lanes(const Call& call) {
    Scratch scratch(call);
    const Factor<T> left(scratch, call.view(0));
    const Factor<T> right(scratch, call.view(1));
    const auto product = lane_matrix<T>(scratch, call.extent(2, 0), call.extent(2, 1));
    const Transfer<T> results(call.view(2), product);
    for_each_group<T>(call, [&](Group group) {
      left.transfer.refresh(group);
      right.transfer.refresh(group);
      lanes::matmul(left.place, right.place, product);
      results.scatter(group);
    });
  }
};

template <class T>
void sandwich_in_lanes(const Call& call, const hf_view* added, const hf_view& out) {
  const Index m = call.extent(0, 0);
  Scratch scratch(call);
  const Factor<T> outer(scratch, call.view(0));
  const Factor<T> filling(scratch, call.view(1));
  const auto half = lane_matrix<T>(scratch, m, call.extent(0, 1));
  const auto result = lane_matrix<T>(scratch, m, m);
  const auto addend = added != nullptr ? lane_matrix<T>(scratch, m, m) : Matrix<Pack<T>>{};
  const Transfer<T> addends = added != nullptr ? Transfer<T>(*added, addend) : Transfer<T>();
  const Transfer<T> results(out, result);
  for_each_group<T>(call, [&](Group group) {
    outer.transfer.refresh(group);
    filling.transfer.refresh(group);
    lanes::matmul(outer.place, filling.place, half);
    addends.refresh(group);
    lanes::matmul<is_complex<T>>(half, outer.place.transposed(), result, addend.data);
    results.scatter(group);
  });
}

template <class T>
void sandwich(const Call& call, const hf_view* added, const hf_view& out) {
  using Input = Sequence<const T>;
  const hf_view& a = call.view(0);
  const hf_view& b = call.view(1);
  const hf_view adjoint = View{a}.adjoint();
  if (!has_long_columns<T>(adjoint) || !has_long_rows<T>(b) || !has_long_rows<T>(out) ||
      (added != nullptr && (!has_long_rows<T>(*added) || (added->flags & HF_CONJUGATE) != 0))) {
    sandwich_in_lanes<T>(call, added, out);
    return;
  }
  const Index m = a.extents[0];
  const Index n = a.extents[1];
  with_temporaries<T>(call, m * n, [&](Index first, Index count, T* left, T* right) {
    RowProduct<T>{Input::of(a, first), Input::of(b, first), Sequence<T>::packed(left, m, n)}
        .compute(count);
    RowProduct<T>{Input::packed(left, m, n), pack_rows(Input::of(adjoint, first), count, right),
                  Sequence<T>::of(out, first),
                  added != nullptr ? Input::of(*added, first) : Input{}}
        .compute(count);
  });
}

template <class T>
struct Sandwich {
  static constexpr int rank = stack_rank;

  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    sandwich<T>(call, nullptr, call.view(2));
  }
  static Rejection assess(const Call& call, hf_assessment& needs) {
    return assess_product<T>(call, needs, call.extent(0, 0) * call.extent(0, 1));
  }
};

template <class T>
struct SandwichAdd : Sandwich<T> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Conjugable<T>>,
                  Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    sandwich<T>(call, &call.view(2), call.view(3));
  }
};

inline void add_products(Registry& registry) {
  constexpr const char* note =
      "For stacks: vectors run along rows that are long enough, and otherwise each SIMD lane has a "
      "matrix.";
  registry.add_kernels<Matmul>(Numbers{}, "hyperfold.matmul",
                               stacked("stacked product", "m*k*n", HF_CONDITIONALLY_STABLE, note));
  const Algorithm products =
      stacked("two stacked products", "m*n*(m + n)", HF_CONDITIONALLY_STABLE, note);
  registry.add_kernels<Sandwich>(Numbers{}, "hyperfold.sandwich", products);
  registry.add_kernels<SandwichAdd>(Numbers{}, "hyperfold.sandwich_add", products);
}

}  // namespace simd::stacks
