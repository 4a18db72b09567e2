// The kernels for QR, Hermitian eigenvalues and the SVD.
#pragma once

#include "stacks/hermitian.hpp"
#include "stacks/qr.hpp"
#include "stacks/route.hpp"
#include "stacks/singular.hpp"

namespace simd::stacks {

/// For a kernel that keeps each operand in lanes, and `RealSquares` of the shorter side as well.
template <class T, int RealSquares>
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
    return accept_stack<T>(needs, elements);
  }
};

inline View as_column(const hf_view& vector) { return View{vector}.with_axis(1); }

/// With tau, r takes the reflectors too.
template <class T>
void qr(const Call& call, const hf_view* q, const hf_view& r, const hf_view* tau) {
  Scratch scratch(call);
  const Lanes<T> a = lane_matrix<T>(scratch, call.extent(0, 0), call.extent(0, 1));
  const Lanes<T> scalars = lane_matrix<T>(scratch, std::min(a.rows, a.columns), 1);
  const Lanes<T> basis = lane_matrix<T>(scratch, a.rows, q != nullptr ? q->extents[1] : 0);
  const Lanes<T> triangle = a.row_range(0, r.extents[0]);
  const Route<T> matrices(call.view(0), a);
  const Route<T> triangles(r, triangle);
  const Route<T> others = q != nullptr     ? Route<T>(*q, basis)
                          : tau != nullptr ? Route<T>(as_column(*tau), scalars)
                                           : Route<T>();
  for_each_group<T>(call, [&](Group group) {
    matrices.gather(group);
    factor_qr(a, scalars.data);
    if (q != nullptr) {
      form_q(a, scalars.data, basis);
    }
    if (tau == nullptr) {
      clear_below_diagonal(triangle);
    }
    triangles.scatter(group);
    others.scatter(group);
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
void eigh(const Call& call, const hf_view* vectors) {
  // The adjoint has the upper triangle as its lower one.
  const View a{call.view(0)};
  Scratch scratch(call);
  const HermitianSolver<T> solver(scratch, a.rows(), vectors != nullptr);
  const Route<T> matrices(call.flag(0) ? a.adjoint() : a, solver.a);
  const Route<Real<T>> values(as_column(call.view(1)), solver.values);
  const Route<T> bases = vectors != nullptr ? Route<T>(*vectors, solver.vectors) : Route<T>();
  for_each_group<T>(call, [&](Group group) {
    matrices.gather(group);
    solver.solve();
    values.scatter(group);
    bases.scatter(group);
  });
}

template <class T>
struct Eigh : Decomposition<T, 1> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<Real<T>>>,
                  Batch<Matrix<T>>) {
    eigh<T>(call, &call.view(2));
  }
};

template <class T>
struct Eigvalsh : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<Real<T>>>) {
    eigh<T>(call, nullptr);
  }
};

template <class T>
void svd(const Call& call, bool with_vectors) {
  // Transposing A = U S Vᴴ exchanges the two factors.
  const bool wide = call.extent(0, 0) < call.extent(0, 1);
  const auto upright = [&](int index) {
    const View view{call.view(index)};
    return wide ? view.transposed() : view;
  };
  const View a = upright(0);
  const View u = with_vectors ? upright(wide ? 3 : 1) : View{};
  Scratch scratch(call);
  const SingularSolver<T> solver(scratch, a.rows(), a.columns(), u.extents[1]);
  const Route<T> matrices(a, solver.a);
  const Route<Real<T>> values(as_column(call.view(with_vectors ? 2 : 1)), solver.values);
  const Route<T> left = with_vectors ? Route<T>(u, solver.u) : Route<T>();
  const Route<T> right = with_vectors ? Route<T>(upright(wide ? 1 : 3), solver.vh) : Route<T>();
  for_each_group<T>(call, [&](Group group) {
    matrices.gather(group);
    solver.solve();
    values.scatter(group);
    left.scatter(group);
    right.scatter(group);
  });
}

template <class T>
struct Svd : Decomposition<T, 2> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>, Batch<Vector<Real<T>>>,
                  Batch<Matrix<T>>) {
    svd<T>(call, true);
  }
};

template <class T>
struct Svdvals : Decomposition<T, 0> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<Real<T>>>) {
    svd<T>(call, false);
  }
};

inline void add_decompositions(Registry& registry) {
  const auto householder = [](const char* work) {
    return stacked("Householder QR in lanes", work, HF_BACKWARD_STABLE);
  };
  registry.add_kernels<Qr>(Numbers{}, "hyperfold.qr", householder("m*min(m, n)*(n + p)"));
  registry.add_kernels<QrTriangle>(Numbers{}, "hyperfold.qr_r", householder("m*n*k"));
  registry.add_kernels<QrCompact>(Numbers{}, "hyperfold.qr_raw", householder("m*n*k"));

  constexpr const char* note =
      "For stacks: each SIMD lane has a matrix. Values are accurate relative to the largest.";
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
