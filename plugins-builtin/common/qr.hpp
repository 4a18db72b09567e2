// The QR kernels. `Backend` works on packed column-major matrices with no empty side, and supplies:
//
//   factor_qr(call, a, T* tau), which leaves LAPACK's compact form in a
//   form_q(call, q, const T* tau, count), which expands the first `count` reflectors in q
//   assess<T>, as in triangular.hpp
#pragma once

#include "common/working_copy.hpp"

namespace common {

template <class Backend, class T>
class Householder {
 public:
  Householder(const Call& call, Scratch& scratch, Matrix<const T> a)
      : Householder(scratch, a,
                    [&](Matrix<T> work, T* tau, int*) { Backend::factor_qr(call, work, tau); }) {}

  /// `factor(work, tau, shifts)` may permute the columns, each with the exponent of its scaling.
  template <class Factor>
  Householder(Scratch& scratch, Matrix<const T> a, const Factor& factor)
      : work_(by_columns<T>(scratch, a.rows, a.columns)),
        tau_(scratch.vector<T>(std::min(a.rows, a.columns))),
        shifts_(scratch.array<int>(a.columns)) {
    copy_tiled(a, work_);
    // Scaling a column changes no reflector, so each has its own power of two.
    for (Index j = 0; j < a.columns; ++j) {
      const std::optional<int> shift = bring_into_range(work_.column(j), reflection_limit<T>);
      finite_ = finite_ && shift.has_value();
      shifts_[j] = shift.value_or(0);
    }
    if (!finite_) {
      fill(work_, not_a_number<T>);
      fill(tau_, not_a_number<T>);
    } else if (tau_.size > 0) {
      factor(work_, tau_.data, shifts_);
    }
  }

  /// Writes R. Below its diagonal go zeros or, if `with_reflectors` is set, the reflectors.
  void write_r(Matrix<T> r, bool with_reflectors = false) const {
    copy_tiled(work_.row_range(0, r.rows), r);
    for (Index i = 0; i < r.rows; ++i) {
      for (Index j = with_reflectors ? i : 0; j < r.columns; ++j) {
        r(i, j) = j < i             ? T{}
                  : shifts_[j] == 0 ? r(i, j)
                                    : scale_by_power_of_two(r(i, j), -shifts_[j]);
      }
    }
  }

  /// Call this after write_r, since it may overwrite R.
  void write_q(const Call& call, Scratch& scratch, Matrix<T> q) const {
    if (!finite_ || tau_.size == 0) {
      finite_ ? set_identity(q) : fill(q, not_a_number<T>);
      return;
    }
    Matrix<T> expanded = work_.column_range(0, tau_.size);
    if (q.columns > tau_.size) {
      expanded = by_columns<T>(scratch, q.rows, q.columns);
      std::fill_n(std::copy_n(work_.data, q.rows * tau_.size, expanded.data),
                  q.rows * (q.columns - tau_.size), T{});
    }
    Backend::form_q(call, expanded, tau_.data, tau_.size);
    copy_tiled(expanded, q);
  }

  Vector<T> tau() const { return tau_; }

 private:
  Matrix<T> work_;
  Vector<T> tau_;
  int* shifts_;
  bool finite_ = true;
};

/// For a decomposition that costs `Factor` times m n min(m, n).
template <class Backend, class T, int Factor>
struct Decomposition {
  static Rejection assess(const Call& call, hf_assessment& needs) {
    const auto m = static_cast<double>(call.extent(0, 0));
    const auto n = static_cast<double>(call.extent(0, 1));
    // Whatever the size, each column costs a few square roots and divisions.
    return Backend::template assess<T>(call, needs, Factor * (m * n + 200) * std::min(m, n));
  }
};

template <class Backend, class T>
struct Qr : Decomposition<Backend, T, 2> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> q, Matrix<T> r) {
    Scratch scratch(call);
    const Householder<Backend, T> factors(call, scratch, a);
    factors.write_r(r);
    factors.write_q(call, scratch, q);
  }
};

template <class Backend, class T>
struct QrTriangle : Decomposition<Backend, T, 1> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> r) {
    Scratch scratch(call);
    Householder<Backend, T>(call, scratch, a).write_r(r);
  }
};

template <class Backend, class T>
struct QrCompact : Decomposition<Backend, T, 1> {
  static void run(const Call& call, Matrix<const T> a, Matrix<T> h, Vector<T> tau) {
    Scratch scratch(call);
    const Householder<Backend, T> factors(call, scratch, a);
    factors.write_r(h.transposed(), true);
    copy(factors.tau(), tau);
  }
};

template <class Backend>
void add_qr(Registry& registry, const char* name, std::uint32_t order) {
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<Qr<Backend, T>>(
        "hyperfold.qr", {name, "m*min(m, n)*(n + p)", "m*(n + p)", HF_BACKWARD_STABLE, order});
    registry.add_kernel<QrTriangle<Backend, T>>("hyperfold.qr_r",
                                                {name, "m*n*k", "m*n", HF_BACKWARD_STABLE, order});
    registry.add_kernel<QrCompact<Backend, T>>("hyperfold.qr_raw",
                                               {name, "m*n*k", "m*n", HF_BACKWARD_STABLE, order});
  });
}

}  // namespace common
