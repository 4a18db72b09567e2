#include "common/lu.hpp"

#include "triangular.hpp"

namespace scalar {
namespace {

template <class T>
struct Factor {
  static void run(const Call& call, Matrix<const T> a, LU<T> lu) {
    copy(a, lu.factors);
    common::finish_lu(call, lu, common::eliminate<T>(lu.factors, lu.pivots.data));
  }
};

template <class T>
struct Solve {
  static void run(const Call& call, LU<const T> lu, Matrix<const T> b, Matrix<T> x) {
    common::require_nonzero(lu.factors.diagonal());
    copy(b, x);
    common::solve_factored<Triangular, T>(call, lu.factors, lu.pivots.data,
                                          common::Trans(call.integer(0)), x);
  }
};

}  // namespace

void add_lu(Registry& registry) {
  registry.add_kernels<Factor>(Numbers{}, "hyperfold.lu_factor",
                               {"unblocked elimination", "n^3/3", "0", HF_CONDITIONALLY_STABLE,
                                HF_ORDER_SEQUENTIAL, HF_PRECISION_NATIVE, common::pivoting_note});
  registry.add_kernels<Solve>(
      Numbers{}, "hyperfold.lu_solve",
      {"substitution", "n^2*r", "0", HF_BACKWARD_STABLE, HF_ORDER_SEQUENTIAL});
}

}  // namespace scalar
