// Part of a Hermitian matrix's spectrum, and that of a definite pencil.
#include "operations.hpp"

namespace operations {
namespace {

/// The attributes are `upper`, `first` and `last`. The outputs start at view `Inputs`.
template <int Inputs, bool Vectors>
void infer_subset(hf_view* views, const hf_value* attributes) {
  const Index n = views[0].extents[0];
  const Index first = attributes[1].integer;
  const Index last = attributes[2].integer;
  const bool is_whole = first == 0 && last == -1;
  if (!is_whole && (first < 0 || first > last || last >= n)) {
    refuse("subset_by_index is [", first, ", ", last, "]; expected ascending indices from 0 to ",
           n - 1);
  }
  views[Inputs].extents[0] = is_whole ? n : last - first + 1;
  if (Vectors) {
    views[Inputs + 1].extents[1] = views[Inputs].extents[0];
  }
}

/// With b = L Lᴴ, the pencil has the eigenvalues of L⁻¹ a L⁻ᴴ, and L⁻ᴴ times its eigenvectors.
template <int Inputs, bool Vectors>
void solve_subset(Composer& c) {
  const Index n = c[0].rows();
  const auto lower = [&](int view) { return c.call().flag(0) ? c[view].adjoint() : c[view]; };
  const auto divide = [&](const View& factor, const View& x, const View& out, bool by_adjoint) {
    c.run(op<"solve_triangular">, {factor, x, out},
          {integer_value(by_adjoint ? 2 : 0), integer_value(1)});
  };
  View a = lower(0);
  View factor{};
  if (Inputs == 2) {
    const View work = c.temporary({3, n, n});
    factor = work[0];
    explain_failure([&] { c.run(op<"cholesky">, {lower(1), factor}); },
                    "b is not positive definite, or holds NaN or infinity");
    divide(factor, mirrored(c, a), work[1], false);
    divide(factor, work[1].adjoint(), work[2], false);
    a = work[2];
  }
  const Index first = c.call().integer(1);
  const Index count = c[Inputs].extents[0];
  const View values = real_temporary(c, {n});
  if (Vectors) {
    const View vectors = c.temporary({n, n});
    const View wanted = vectors.block(0, first, n, count);
    c.run(op<"eigh">, {a, values, vectors});
    Inputs == 2 ? divide(factor, wanted, c[Inputs + 1], true) : c.copy(wanted, c[Inputs + 1]);
  } else {
    c.run(op<"eigvalsh">, {a, values});
  }
  c.copy(values.slice(first, count), c[Inputs]);
}

template <int Inputs, bool Vectors>
void add(Registry& registry, const char* operation) {
  std::vector operands{square};
  if (Inputs == 2) {
    operands.push_back(input("b", HF_MATRIX, "n,n"));
  }
  operands.push_back(output(Vectors ? "eigenvalues" : "out", HF_VECTOR, "k", HF_RULE_REAL));
  if (Vectors) {
    operands.push_back(output("eigenvectors", HF_MATRIX, "n,k"));
  }
  compose(registry,
          {.operation = operation,
           .operands = std::move(operands),
           .attributes = {integer_attribute("upper"), integer_attribute("first"),
                          integer_attribute("last", -1)},
           .infer = infer_subset<Inputs, Vectors>,
           .flags = HF_WIDEN_HALVES,
           .requirements = {finite, hermitian},
           .note = Inputs == 2 ? "Of a v = w b v, for a positive definite b, with v^H b v = 1. The "
                                 "ascending eigenvalues from first to last, by default all."
                               : "The ascending eigenvalues from first to last, by default all."},
          {solve_subset<Inputs, Vectors>},
          {"a standard problem, whole", Vectors ? "6*n^3 + 200*n" : "2*n^3 + 200*n", "5*n^2",
           HF_CONDITIONALLY_STABLE});
}

}  // namespace

void add_hermitian_variants(Registry& registry) {
  add<1, true>(registry, "hyperfold.eigh_subset");
  add<1, false>(registry, "hyperfold.eigvalsh_subset");
  add<2, true>(registry, "hyperfold.eigh_pencil");
  add<2, false>(registry, "hyperfold.eigvalsh_pencil");
}

}  // namespace operations
