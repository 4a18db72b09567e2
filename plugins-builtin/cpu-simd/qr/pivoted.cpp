#include "backend.hpp"
#include "common/pivoted_qr.hpp"
#include "dot.hpp"
#include "qr/reflectors.hpp"

namespace simd {
namespace {

struct Pivoting : Backend {
  template <class T>
  static void form_q(const Call& call, Matrix<T> q, const T* tau, Index count) {
    simd::form_q<T>(call, {q.column_range(0, count), tau}, q);
  }

  template <class T>
  static Real<T> reflect(const common::Reflector<T>& h, T* column) {
    constexpr Index run = longest_running_sum * vector_length<T>;
    const Index size = h.v.size - 1;
    const T* const v = h.v.data + 1;
    T* const x = column + 1;
    const T overlap = common::pairwise_sum<T>(0, divide_up(size, run), [&](Index part) {
      Dot<T, true> sum;
      for_each_vector<T>(std::min(run, size - part * run), [&](Index i, auto access) {
        sum.add(access.load(v + part * run + i), access.load(x + part * run + i));
      });
      return sum.total();
    });
    const T weight = hyperfold::sdk::multiply(h.tau, column[0] + overlap);
    const Multiplier<T> factor(-weight);
    column[0] -= weight;
    return common::pairwise_sum<Real<T>>(0, divide_up(size, run), [&](Index part) {
      Vec<T> squares{};
      for_each_vector<T>(std::min(run, size - part * run), [&](Index i, auto access) {
        T* const own = x + part * run + i;
        const Vec<T> updated = factor.add_to(access.load(own), access.load(v + part * run + i));
        access.store(own, updated);
        squares = multiply_add(updated, updated, squares);
      });
      return sum_lanes<Real<T>>(squares);
    });
  }
};

}  // namespace

void add_pivoted_qr(Registry& registry) {
  common::add_pivoted_qr<Pivoting>(registry, HF_ORDER_UNKNOWN);
}

}  // namespace simd
