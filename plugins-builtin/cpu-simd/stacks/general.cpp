// The Schur form and the general eigenproblem for stacks. Lanes neither permute nor balance, so a
// matrix that needs either goes to the next best kernel.
#include <hyperfold/lanes/general.hpp>

#include "common/graded/survey.hpp"
#include "kernels.hpp"
#include "stacks/group.hpp"

namespace simd::stacks {
namespace {

/// Complex numbers have two vectors already.
template <class T>
constexpr int vectors_of = is_complex<T> ? 1 : 2;
template <class T>
using Lanes = Pack<T, vectors_of<T>>;

/// The lanes in which an eigenvalue can be read off the diagonal, or a row is far from the size of
/// its column. `largest` gets the largest element.
template <class P>
lanes::Mask<P> needs_preparing(const Matrix<P>& a, lanes::Simd<P>& largest) {
  using V = lanes::Simd<P>;
  lanes::Mask<P> found{};
  largest = V{};
  for (Index k = 0; k < a.rows; ++k) {
    V row{};
    V column{};
    for (Index i = 0; i < a.rows; ++i) {
      row = i == k ? row : lanes::larger(row, largest_part_of(a(k, i)));
      column = i == k ? column : lanes::larger(column, largest_part_of(a(i, k)));
    }
    const V own = largest_part_of(a(k, k));
    found |= (row == 0) | (column == 0) | (row > 32 * (column + own)) | (column > 32 * (row + own));
    largest = lanes::larger(largest, lanes::larger(row, own));
  }
  return found;
}

/// The lanes whose small eigenvalues may have digits that only a second method finds.
template <class P>
lanes::Mask<P> graded_lanes(const lanes::Transfer<P>& matrices, Group group, const Matrix<P>& a,
                            lanes::Simd<P> spread) {
  using R = lanes::RealOf<P>;
  const lanes::Mask<P> wide = spread < common::graded::small_ratio<R>(a.rows);
  if (!lanes::any_lane(wide)) {
    return wide;
  }
  matrices.gather(group);
  return wide & common::graded::is_graded<R>(
                    a.rows, a.rows, common::Shape::General, spread,
                    [&](Index i, Index j, bool) { return largest_part_of(a(i, j)); });
}

template <class T, int Matrices>
struct General {
  static constexpr int rank = stack_rank;

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const Index n = call.extent(0, 0);
    needs.work = static_cast<double>(4 * (n * n + 50) * n);
    return !fills_lanes<T>(call) ? too_few
           : n < 2 || n > lanes::largest_size
               ? wrong_size
               : accept_stack<T, vectors_of<T>>(needs, Matrices * n * n);
  }
};

template <class T>
struct Schur : General<T, 3> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Matrix<T>>, Batch<Matrix<T>>) {
    using P = Lanes<T>;
    const Index n = call.extent(0, 0);
    Scratch scratch(call);
    const auto t = scratch.matrix<P>(n, n);
    const auto z = scratch.matrix<P>(n, n);
    const lanes::Transfer<P> matrices(call.view(0), t);
    const lanes::Transfer<P> forms(call.view(1), t);
    const lanes::Transfer<P> bases(call.view(2), z);
    lanes::for_each_group<P>(call.batch_count(), [&](Group group) {
      matrices.gather(group);
      lanes::Simd<P> largest;
      auto failed = needs_preparing(t, largest);
      failed |= lanes::schur(t, z);
      forms.scatter(group);
      bases.scatter(group);
      lanes::Simd<P> least = largest;
      for (Index k = 0; k < n; ++k) {
        // With its neighbours, for a block whose eigenvalues are imaginary.
        auto size = largest_part_of(t(k, k));
        size += k > 0 ? size_of(t(k, k - 1)) : lanes::Simd<P>{};
        size += k + 1 < n ? size_of(t(k + 1, k)) : lanes::Simd<P>{};
        least = lanes::select(size < least, size, least);
      }
      hand_on(call, op<"schur">, group, failed | graded_lanes(matrices, group, t, least / largest));
    });
  }
};

template <class T>
void eig(const Call& call, bool with_vectors) {
  using P = Lanes<T>;
  using Z = lanes::ComplexPack<P>;
  const Index n = call.extent(0, 0);
  const Index order = with_vectors ? n : 0;
  Scratch scratch(call);
  const auto a = scratch.matrix<P>(n, n);
  const auto values = scratch.matrix<Z>(n, 1);
  const auto vectors = scratch.matrix<Z>(order, order);
  Z* const workspace = scratch.array<Z>(3 * n * n);
  const lanes::Transfer<P> matrices(call.view(0), a);
  const lanes::Transfer<Z> to_values(call.view(1), values);
  const auto to_vectors =
      with_vectors ? lanes::Transfer<Z>(call.view(2), vectors) : lanes::Transfer<Z>();
  lanes::for_each_group<P>(call.batch_count(), [&](Group group) {
    matrices.gather(group);
    lanes::Simd<P> largest;
    auto failed = needs_preparing(a, largest);
    failed |= lanes::eig(a, values.data, vectors, workspace);
    to_values.scatter(group);
    to_vectors.scatter(group);
    lanes::Simd<P> least = largest;
    for (Index k = 0; k < n; ++k) {
      const auto size = largest_part_of(values.data[k]);
      least = lanes::select(size < least, size, least);
      largest = lanes::larger(largest, size);
    }
    hand_on(call, with_vectors ? op<"eig"> : op<"eigvals">, group,
            failed | graded_lanes(matrices, group, a, least / largest));
  });
}

template <class T>
struct Eig : General<T, 10> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<EigenSystem<Complex<T>>>) {
    eig<T>(call, true);
  }
};

template <class T>
struct Eigvals : General<T, 8> {
  static void run(const Call& call, Batch<Conjugable<T>>, Batch<Vector<Complex<T>>>) {
    eig<T>(call, false);
  }
};

}  // namespace

void add_general(Registry& registry) {
  const auto francis = [](const char* work, std::uint32_t stability) {
    return stacked("Francis QR in lanes", work, stability,
                   "For stacks: each SIMD lane has a matrix. One that is graded, unbalanced or "
                   "partly triangular goes to the next best kernel.");
  };
  registry.add_kernels<Schur>(Numbers{}, "hyperfold.schur", francis("12*n^3", HF_BACKWARD_STABLE));
  registry.add_kernels<Eig>(Numbers{}, "hyperfold.eig", francis("13*n^3", HF_CONDITIONALLY_STABLE));
  registry.add_kernels<Eigvals>(Numbers{}, "hyperfold.eigvals",
                                francis("5*n^3", HF_CONDITIONALLY_STABLE));
}

}  // namespace simd::stacks
