// What the kernels that use the lane library share: its types at this machine's width, and which
// calls they accept.
#pragma once

#include <hyperfold/lanes/transfer.hpp>

#include "common/declarations.hpp"
#include "stacks/sizes.hpp"
#include "vector.hpp"

namespace simd::stacks {

namespace lanes = hyperfold::lanes;
using common::op;
using lanes::Group;

/// With two `Vectors` for each element, an iteration's waits for roots and divisions overlap.
template <class T, int Vectors = 1>
using Pack = lanes::Pack<T, Vectors * vector_length<Real<T>>>;
template <class T, int Vectors = 1>
using Transfer = lanes::Transfer<Pack<T, Vectors>>;

template <class T, int Vectors = 1>
Matrix<Pack<T, Vectors>> lane_matrix(Scratch& scratch, Index rows, Index columns) {
  return scratch.matrix<Pack<T, Vectors>>(rows, columns);
}

template <class T, int Vectors = 1, class Body>
void for_each_group(const Call& call, const Body& body) {
  lanes::for_each_group<Pack<T, Vectors>>(call.batch_count(), body);
}

[[gnu::noinline]] inline void hand_on(const Call& call, std::uint32_t operation, Index item) {
  const hf_call& raw = call.raw();
  std::array<hf_view, 8> views{};
  std::transform(raw.views, raw.views + raw.view_count, views.begin(), [&](hf_view view) {
    view.data =
        static_cast<std::byte*>(view.data) + item * view.batch_stride * dtype_size(view.dtype);
    return view;
  });
  const hf_request request{sizeof(hf_request),
                           operation,
                           views.data(),
                           raw.view_count,
                           raw.attributes,
                           raw.attribute_count,
                           1,
                           1};
  call.check(raw.host->run(&raw, &request));
}

/// Gives each item whose lane is set to the next best kernel of the call's own operation.
template <class Mask>
void hand_on(const Call& call, std::uint32_t operation, Group group, Mask items) {
  group.for_marked(items, [&](Index item) { hand_on(call, operation, item); });
}

/// Prefetches a later group of two operands, a little at each step of the arithmetic, since a
/// single burst would stall. At size 16 this saves from a tenth to half of the time.
template <class T>
class Lookahead {
 public:
  Lookahead(Group group, const hf_view& one, const hf_view& other)
      : streams_{stream_of(group, one), stream_of(group, other)} {}

  [[gnu::always_inline]] void operator()() {
    for (auto& [next, share] : streams_) {
      for (Index offset = 0; offset < share; offset += 64) {
        __builtin_prefetch(next + offset);
      }
      next += share;
    }
  }

 private:
  /// The address of the group after next, and the bytes to prefetch per step: 0 unless packed.
  static std::pair<const char*, Index> stream_of(Group group, const hf_view& view) {
    const Index first = group.first + 2 * Pack<T>::width;
    const bool is_packed = view.rank == 2 && view.batch_stride == view.extents[0] * view.extents[1];
    return {static_cast<const char*>(view.data) + first * view.batch_stride * Index{sizeof(T)},
            is_packed ? view.extents[1] * Index{sizeof(Pack<T>)} : 0};
  }

  std::array<std::pair<const char*, Index>, 2> streams_;
};

/// Accepts a stack whose kernel keeps `elements` numbers in each lane.
template <class T, int Vectors = 1>
Rejection accept_stack(hf_assessment& needs, Index elements) {
  needs.batch_grain = Pack<T, Vectors>::width;
  needs.scratch_bytes = elements * Index{sizeof(Pack<T, Vectors>)};
  return accepted;
}

inline constexpr Rejection too_few = "there are too few matrices to fill the lanes";
inline constexpr Rejection wrong_size = "the matrices are empty, or too large to take a lane each";

template <class T>
bool fills_lanes(const Call& call) {
  return call.batch_total() >= std::max(2, Pack<T>::width / 2);
}

/// A kernel for square matrices, whose scratch is `Matrices` matrices like its first operand.
template <class T, int Matrices>
struct SquareKernel {
  static constexpr int rank = stack_rank;

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Index n = call.extent(0, 0);
    return !fills_lanes<T>(call)                  ? too_few
           : n == 0 || n > largest_elimination<T> ? wrong_size
                                                  : accept_stack<T>(needs, Matrices * n * n);
  }
};

inline Algorithm stacked(const char* name, const char* work, std::uint32_t stability,
                         const char* note = "For stacks: each SIMD lane has a matrix.") {
  return {name,
          work,
          nullptr,
          stability,
          HF_ORDER_SEQUENTIAL,
          HF_PRECISION_NATIVE,
          note,
          {parameter("largest_size", lanes::largest_size, "Larger squares go one at a time.")}};
}

}  // namespace simd::stacks
