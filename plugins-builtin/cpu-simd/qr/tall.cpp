#include "qr/tall.hpp"

#include <hyperfold/lanes/qr.hpp>

#include "stacks/group.hpp"

namespace simd {
namespace {

/// Slabs of `height` rows as the items of a stack.
template <class T>
hf_view as_stack(Matrix<const T> a, Index height, bool conjugated = false) {
  hf_view view{.data = const_cast<T*>(a.data)};
  view.flags = conjugated ? HF_CONJUGATE : 0;
  view.batch_stride = height * a.row_stride;
  view.rank = 2;
  return View{view}.restrided({height, a.columns}, {a.row_stride, a.column_stride});
}

}  // namespace

// Factoring a slab again costs less than keeping its reflectors in memory.
template <class T>
void reduce_in_lanes(const Call& call, Conjugable<T> a, Matrix<T> squares, Matrix<T> q) {
  using namespace stacks;
  constexpr int vectors = is_complex<T> ? 1 : 2;
  constexpr Index width = Pack<T, vectors>::width;
  const Index n = a.columns();
  const Index height = narrow_slab_rows(n);
  call.parallel_ranges(
      a.rows() / height, 8 * width, [&](const Call& task, Index first, Index count) {
        Scratch scratch(task);
        const auto slab = lane_matrix<T, vectors>(scratch, height, n);
        const auto basis = lane_matrix<T, vectors>(scratch, height, n);
        auto* const tau = scratch.array<Pack<T, vectors>>(n);
        const Transfer<T, vectors> slabs(as_stack<T>(a.stored, height, a.conjugated), slab);
        const Transfer<T, vectors> tops(as_stack<T>(squares, n),
                                        (q.columns > 0 ? basis : slab).row_range(0, n));
        const auto bases = q.columns > 0 ? Transfer<T, vectors>(as_stack<T>(q, height), basis)
                                         : Transfer<T, vectors>();
        lanes::for_each_group<Pack<T, vectors>>(count, [&](Group group) {
          group.first += first;
          slabs.gather(group);
          qr_factor(slab, tau);
          if (q.columns == 0) {
            clear_below_diagonal(slab.row_range(0, n));
            tops.scatter(group);
            return;
          }
          set_identities(basis);
          tops.gather(group);
          lanes::detail::reflect_by_all(slab, tau, basis);
          bases.scatter(group);
        });
      });
}

#define INSTANTIATE(T) \
  template void reduce_in_lanes<T>(const Call&, Conjugable<T>, Matrix<T>, Matrix<T>)
HYPERFOLD_FOR_EACH_NUMBER(INSTANTIATE);

}  // namespace simd
