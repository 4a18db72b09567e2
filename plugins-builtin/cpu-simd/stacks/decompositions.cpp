#include <hyperfold/lanes/hermitian.hpp>
#include <hyperfold/lanes/qr.hpp>
#include <hyperfold/lanes/svd.hpp>

#include "common/spectra.hpp"
#include "kernels.hpp"
#include "stacks/group.hpp"

namespace simd::stacks {
namespace {

/// For a kernel whose scratch is its operands and `RealSquares` real squares of size min(m, n).
template <class T, int RealSquares, int Vectors = 1>
struct Decomposition {
  static constexpr int rank = stack_rank;

  static Rejection assess(const Call& call, hf_assessment& needs) {
    if (!fills_lanes<T>(call)) {
      return too_few;
    }
    const Index m = call.extent(0, 0);
    const Index n = call.extent(0, 1);
    const Index k = std::min(m, n);
    if (k == 0 || m * n > most_elements) {
      return wrong_size;
    }
    Index elements = RealSquares * k * k / (is_complex<T> ? 2 : 1);
    for (const hf_view& view : std::span(call.raw().views, call.raw().view_count)) {
      const Index size = view.extents[0] * (view.rank == 2 ? view.extents[1] : 1);
      if (size > most_result_elements) {
        return wrong_size;
      }
      elements += size;
    }
    // Whatever the size, each column costs a few square roots and divisions.
    needs.work = static_cast<double>((2 + RealSquares) * (m * n + 50) * k);
    return accept_stack<T, Vectors>(needs, elements);
  }
};

/// If `tau` is given, `r` also receives the reflectors. If `orders` is, the columns are pivoted.
template <class T>
void qr(const Call& call, const hf_view* q, const hf_view& r, const hf_view* tau,
        const Batch<Contiguous<Index>>* orders = nullptr) {
  using Mask = lanes::Mask<Pack<T>>;
  Scratch scratch(call);
  const auto a = lane_matrix<T>(scratch, call.extent(0, 0), call.extent(0, 1));
  const auto scalars = lane_matrix<T>(scratch, std::min(a.rows, a.columns), 1);
  const auto basis = lane_matrix<T>(scratch, a.rows, q != nullptr ? q->extents[1] : 0);
  auto* const order = scratch.array<Mask>(orders != nullptr ? a.columns : 0);
  const auto triangle = a.row_range(0, r.extents[0]);
  const Transfer<T> matrices(call.view(0), a);
  const Transfer<T> triangles(r, triangle);
  const Transfer<T> others = q != nullptr     ? Transfer<T>(*q, basis)
                             : tau != nullptr ? Transfer<T>(*tau, scalars)
                                              : Transfer<T>();
  for_each_group<T>(call, [&](Group group) {
    matrices.gather(group);
    Mask failed{};
    if (orders == nullptr) {
      qr_factor(a, scalars.data);
    } else {
      failed = qr_factor_with_pivoting(a, scalars.data, order);
      for (int lane = 0; lane < group.count; ++lane) {
        std::transform(order, order + a.columns, (*orders)[group.first + lane].data,
                       [lane](const Mask& position) { return position[lane]; });
      }
    }
    if (q != nullptr) {
      form_q(a, scalars.data, basis);
    }
    if (tau == nullptr) {
      clear_below_diagonal(triangle);
    }
    triangles.scatter(group);
    others.scatter(group);
    hand_on(call, q != nullptr ? op<"qr_pivoted"> : op<"qr_r_pivoted">, group, failed);
  });
}

template <class T>
struct Qr : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>, Batch<Matrix<T>>) {
    qr<T>(call, &call.view(1), call.view(2), nullptr);
  }
};

template <class T>
struct QrTriangle : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>) {
    qr<T>(call, nullptr, call.view(1), nullptr);
  }
};

template <class T>
struct QrCompact : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>, Batch<Vector<T>>) {
    qr<T>(call, nullptr, View{call.view(1)}.transposed(), &call.view(2));
  }
};

template <class T>
struct PivotedQr : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>, Batch<Matrix<T>>,
                  Batch<Contiguous<Index>> orders) {
    qr<T>(call, &call.view(1), call.view(2), nullptr, &orders);
  }
};

template <class T>
struct PivotedTriangle : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>,
                  Batch<Contiguous<Index>> orders) {
    qr<T>(call, nullptr, call.view(1), nullptr, &orders);
  }
};

constexpr int twin = 2;
template <class T>
using Lanes = lanes::Mask<Pack<T, twin>>;

/// Throws if any lane has failed. `matrices` gathers the destroyed `a` again, to tell why.
template <class T>
void check_spectra(Lanes<T> failed, const Transfer<T, twin>& matrices, Group group,
                   const Matrix<Pack<T, twin>>& a) {
  if (lanes::any_lane(failed)) [[unlikely]] {
    matrices.gather(group);
    lanes::any_lane(failed & (largest_element(a) <= huge<T>)) ? common::fail_to_converge()
                                                              : common::fail_not_finite();
  }
}

/// The lanes whose matrices are graded, and so need refining. The solver has destroyed `a`, so
/// `matrices` gathers it again if the spread of the values does not settle the question.
template <class T>
Lanes<T> graded_lanes(const Transfer<T, twin>& matrices, Group group,
                      const Matrix<Pack<T, twin>>& a, const Matrix<Pack<Real<T>, twin>>& values,
                      common::Shape shape) {
  const lanes::Simd<Pack<T, twin>> spread = common::graded::spread_of<lanes::Simd<Pack<T, twin>>>(
      values.rows, [&](Index i) { return absolute(values.data[i].re); });
  const Lanes<T> wide = spread < common::graded::small_ratio<Real<T>>(values.rows);
  if (!lanes::any_lane(wide)) {
    return wide;
  }
  matrices.gather(group);
  return wide & common::graded::is_graded<Real<T>>(
                    a.rows, a.columns, shape, spread, [&](Index i, Index j, bool real_part) {
                      return real_part ? absolute(a(i, j).re) : largest_part_of(a(i, j));
                    });
}

template <class T>
void eigh(const Call& call, Batch<Conjugable<T>> given, Batch<Vector<Real<T>>> found,
          const Batch<Matrix<T>>* vectors) {
  // The adjoint has the upper triangle as its lower one.
  const View a{call.view(0)};
  Scratch scratch(call);
  const Index order = vectors != nullptr ? a.rows() : 0;
  const auto place = lane_matrix<T, twin>(scratch, a.rows(), a.rows());
  const auto values = lane_matrix<Real<T>, twin>(scratch, a.rows(), 1);
  const auto bases = lane_matrix<T, twin>(scratch, order, order);
  auto* const workspace = scratch.array<Pack<Real<T>, twin>>(order * order);
  const Transfer<T, twin> matrices(call.flag(0) ? a.adjoint() : a, place);
  const Transfer<Real<T>, twin> to_values(call.view(1), values);
  const auto to_vectors = order > 0 ? Transfer<T, twin>(call.view(2), bases) : Transfer<T, twin>();
  for_each_group<T, twin>(call, [&](Group group) {
    matrices.gather(group);
    check_spectra(lanes::eigh(place, values.data, bases, workspace), matrices, group, place);
    to_values.scatter(group);
    to_vectors.scatter(group);
    const auto graded = graded_lanes(matrices, group, place, values, common::Shape::Hermitian);
    group.for_marked(graded, [&](Index item) {
      const Matrix<T> basis = vectors != nullptr ? (*vectors)[item] : Matrix<T>{};
      common::graded::refine_hermitian<T>(call, call.flag(0) ? given[item].adjoint() : given[item],
                                          found[item], vectors != nullptr ? &basis : nullptr);
    });
  });
}

template <class T>
struct Eigh : Decomposition<T, 1, twin> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Vector<Real<T>>> values,
                  Batch<Matrix<T>> vectors) {
    eigh<T>(call, a, values, &vectors);
  }
};

template <class T>
struct Eigvalsh : Decomposition<T, 0, twin> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Vector<Real<T>>> values) {
    eigh<T>(call, a, values, nullptr);
  }
};

template <class T>
void svd(const Call& call, Batch<Conjugable<T>> given, Batch<Vector<Real<T>>> found,
         const Batch<Matrix<T>>* given_u, const Batch<Matrix<T>>* given_vh) {
  const bool with_vectors = given_u != nullptr;
  // Transposing A = U S Vᴴ exchanges the two factors.
  const bool wide = call.extent(0, 0) < call.extent(0, 1);
  const auto upright = [&](int index) {
    const View view{call.view(index)};
    return wide ? view.transposed() : view;
  };
  const View a = upright(0);
  const View u = with_vectors ? upright(wide ? 3 : 1) : View{};
  Scratch scratch(call);
  const Index order = with_vectors ? a.columns() : 0;
  const auto place = lane_matrix<T, twin>(scratch, a.rows(), a.columns());
  const auto values = lane_matrix<Real<T>, twin>(scratch, a.columns(), 1);
  const auto left = lane_matrix<T, twin>(scratch, a.rows(), u.extents[1]);
  const auto right = lane_matrix<T, twin>(scratch, order, order);
  auto* const workspace = scratch.array<Pack<Real<T>, twin>>(2 * order * order);
  const Transfer<T, twin> matrices(a, place);
  const Transfer<Real<T>, twin> to_values(call.view(with_vectors ? 2 : 1), values);
  const auto to_u = with_vectors ? Transfer<T, twin>(u, left) : Transfer<T, twin>();
  const auto to_vh =
      with_vectors ? Transfer<T, twin>(upright(wide ? 1 : 3), right) : Transfer<T, twin>();
  for_each_group<T, twin>(call, [&](Group group) {
    matrices.gather(group);
    check_spectra(lanes::svd(place, values.data, left, right, workspace), matrices, group, place);
    to_values.scatter(group);
    to_u.scatter(group);
    to_vh.scatter(group);
    const auto graded = graded_lanes(matrices, group, place, values, common::Shape::General);
    group.for_marked(graded, [&](Index item) {
      Matrix<T> own_u;
      Matrix<T> own_vh;
      if (with_vectors) {
        own_u = wide ? (*given_vh)[item].transposed() : (*given_u)[item];
        own_vh = wide ? (*given_u)[item].transposed() : (*given_vh)[item];
      }
      common::graded::refine_singular<T>(call, wide ? given[item].transposed() : given[item],
                                         found[item], with_vectors ? &own_u : nullptr, &own_vh);
    });
  });
}

template <class T>
struct Svd : Decomposition<T, 2, twin> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Matrix<T>> u,
                  Batch<Vector<Real<T>>> values, Batch<Matrix<T>> vh) {
    svd<T>(call, a, values, &u, &vh);
  }
};

template <class T>
struct Svdvals : Decomposition<T, 0, twin> {
  static void run(const Call& call, Batch<Conjugable<T>> a, Batch<Vector<Real<T>>> values) {
    svd<T>(call, a, values, nullptr, nullptr);
  }
};

}  // namespace

void add_decompositions(Registry& registry) {
  const auto householder = [](const char* work) {
    return stacked("Householder QR in lanes", work, HF_BACKWARD_STABLE);
  };
  registry.add_kernels<Qr>(Numbers{}, "hyperfold.qr", householder("m*min(m, n)*(n + p)"));
  registry.add_kernels<QrTriangle>(Numbers{}, "hyperfold.qr_r", householder("m*n*k"));
  registry.add_kernels<QrCompact>(Numbers{}, "hyperfold.qr_raw", householder("m*n*k"));
  registry.add_kernels<PivotedQr>(Numbers{}, "hyperfold.qr_pivoted",
                                  householder("m*min(m, n)*(2*n + p)"));
  registry.add_kernels<PivotedTriangle>(Numbers{}, "hyperfold.qr_r_pivoted",
                                        householder("2*m*n*k"));

  constexpr const char* note =
      "For stacks: each SIMD lane has a matrix. A graded one is solved again by itself.";
  const auto tridiagonal = [](const char* work) {
    return stacked("tridiagonal QR in lanes", work, HF_BACKWARD_STABLE, note);
  };
  registry.add_kernels<Eigh>(Numbers{}, "hyperfold.eigh", tridiagonal("6*n^3"));
  registry.add_kernels<Eigvalsh>(Numbers{}, "hyperfold.eigvalsh", tridiagonal("4*n^3/3"));
  const auto bidiagonal = [](const char* work) {
    return stacked("bidiagonal QR in lanes", work, HF_BACKWARD_STABLE, note);
  };
  registry.add_kernels<Svd>(Numbers{}, "hyperfold.svd", bidiagonal("11*m*n*k"));
  registry.add_kernels<Svdvals>(Numbers{}, "hyperfold.svdvals", bidiagonal("2*m*n*k"));
}

}  // namespace simd::stacks
