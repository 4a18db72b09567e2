#include "kernels.hpp"

#include "common/working_copy.hpp"
#include "copy.hpp"
#include "largest_part.hpp"
#include "qr/blocks.hpp"
#include "qr/tall.hpp"

namespace simd {
namespace {

/// The rows or the columns of `a` are contiguous.
template <class T>
Real<T> largest_part_of(Matrix<T> a) {
  a = a.column_stride == 1 ? a : a.transposed();
  LargestPart<T> largest;
  for (Index i = 0; i < a.rows; ++i) {
    largest.add(a.row(i).data, a.columns);
  }
  return largest.value();
}

/// Row-major, since updates run along rows; but column-major for a single panel, which has none.
template <class T>
Matrix<T> working_matrix(Scratch& scratch, Conjugable<T> a) {
  return a.columns() <= reflector_block<T>(a.rows(), a.columns())
             ? padded_matrix<T>(scratch, a.columns(), a.rows()).transposed()
             : padded_matrix<T>(scratch, a.rows(), a.columns());
}

/// Leaves the compact form in `work`, and fills `q` unless it has no columns. A matrix that is not
/// finite gives NaN.
template <class T>
void decompose(const Call& call, Conjugable<T> a, Matrix<T> work, T* tau, Matrix<T> q) {
  const Index count = std::min(work.rows, work.columns);
  copy_matrix<T>(
      work.rows * work.columns * Index{sizeof(T)} > threaded_copy_bytes ? call : call.serial(), a,
      work);
  const Real<T> largest = largest_part_of(work);
  if (!std::isfinite(largest)) {
    fill(work, not_a_number<T>);
    fill(q, not_a_number<T>);
    std::fill_n(tau, count, not_a_number<T>);
    return;
  }
  // Scale each column separately, which changes no reflector, so that tiny columns keep digits.
  Scratch scratch(call);
  const bool extreme = common::shift_into_range(largest, common::reflection_limit<T>) != 0;
  const Vector<int> shifts = scratch.vector<int>(extreme ? work.columns : 0);
  for (Index j = 0; j < shifts.size; ++j) {
    shifts[j] = common::bring_into_range(work.column(j), common::reflection_limit<T>).value_or(0);
  }
  factor_in_blocks(call, scratch, work, tau).expand(for_reflections(call, count, q), q);
  for (Index j = 0; j < shifts.size; ++j) {
    common::apply_shift(work.column(j).segment(0, std::min(j + 1, count)), -shifts[j]);
  }
}

template <class T, int Factor>
struct Decomposition {
  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Index m = call.extent(0, 0);
    const Index n = call.extent(0, 1);
    const Index count = std::min(m, n);
    // Whatever the size, each column costs a few square roots and divisions.
    return assess_blocked<T>(call, needs,
                             Factor * static_cast<double>(m * n + 200) * static_cast<double>(count),
                             m * padded<T>(n) + (2 * m - count) * count);
  }
};

template <class T>
struct Qr : Decomposition<T, 2> {
  static void run(const Call& call, Conjugable<T> a, Matrix<T> q, Matrix<T> r) {
    find_q_and_r(call, a, q, r);
  }
};

template <class T>
struct QrTriangle : Decomposition<T, 1> {
  static void run(const Call& call, Conjugable<T> a, Matrix<T> r) { Qr<T>::run(call, a, {}, r); }
};

template <class T>
struct QrCompact : Decomposition<T, 1> {
  static void run(const Call& call, Conjugable<T> a, Matrix<T> h, Contiguous<T> tau) {
    Scratch scratch(call);
    const Matrix<T> work = working_matrix(scratch, a);
    decompose(call, a, work, tau.data, {});
    copy_matrix<T>(call, {work}, h.transposed());
  }
};

}  // namespace

template <class T>
void find_q_and_r(const Call& call, Conjugable<T> a, Matrix<T> q, Matrix<T> r) {
  if (shorten_by_slabs(call, a, q, [&](Matrix<T> shorter, Matrix<T> its_q) {
        find_q_and_r<T>(call, {shorter}, its_q, r);
      })) {
    return;
  }
  Scratch scratch(call);
  const Matrix<T> work = working_matrix(scratch, a);
  decompose(call, a, work, scratch.array<T>(std::min(work.rows, work.columns)), q);
  for (Index i = 0; i < r.rows; ++i) {
    fill(work.row(i).segment(0, std::min(i, work.columns)), T{});
  }
  copy_matrix<T>(call, {work.row_range(0, r.rows)}, r);
}

#define INSTANTIATE(T) \
  template void find_q_and_r<T>(const Call&, Conjugable<T>, Matrix<T>, Matrix<T>)
HYPERFOLD_FOR_EACH_NUMBER(INSTANTIATE);

void add_qr(Registry& registry) {
  const auto blocked = [](const char* work) {
    return Algorithm{"blocked Householder QR", work, "m*(n + 2*min(m, n))", HF_BACKWARD_STABLE,
                     HF_ORDER_UNKNOWN};
  };
  registry.add_kernels<Qr>(Numbers{}, "hyperfold.qr", blocked("m*min(m, n)*(n + p)"));
  registry.add_kernels<QrTriangle>(Numbers{}, "hyperfold.qr_r", blocked("m*n*k"));
  registry.add_kernels<QrCompact>(Numbers{}, "hyperfold.qr_raw", blocked("m*n*k"));
}

}  // namespace simd
