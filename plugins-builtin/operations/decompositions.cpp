#include "schur_basis.hpp"

namespace operations {
namespace {

Index shorter_side(const hf_view& a) { return std::min(a.extents[0], a.extents[1]); }

void infer_qr(hf_view* views, const hf_value* attributes) {
  views[1].extents[1] = views[2].extents[0] =
      attributes[0].integer != 0 ? views[0].extents[0] : shorter_side(views[0]);
}

/// The first axis of view `Output` is as long as the shorter side.
template <int Output>
void infer_shorter_side(hf_view* views, const hf_value*) {
  views[Output].extents[0] = shorter_side(views[0]);
}

void infer_svd(hf_view* views, const hf_value* attributes) {
  const bool full = attributes[0].integer != 0;
  views[2].extents[0] = shorter_side(views[0]);
  views[1].extents[1] = full ? views[0].extents[0] : shorter_side(views[0]);
  views[3].extents[0] = full ? views[0].extents[1] : shorter_side(views[0]);
}

void require_an_eigenvalue(hf_view* views, const hf_value*) {
  if (views[0].extents[0] == 0) {
    refuse("a is 0x0, and so has no eigenvalue");
  }
}

void find_dominant(Composer& c, const View& value, const View& vector) {
  const Index n = c[0].rows();
  const View values = c.temporary({n}, vector.dtype);
  const View vectors = c.temporary({n, n}, vector.dtype);
  c.run(op<"eig">, {c[0], values, vectors});
  c.run(op<"select_dominant">, {values, vectors, value, vector});
}

void add_qr(Registry& registry) {
  constexpr hf_requirement propagates =
      assumed(HF_REQUIRE_FINITE, HF_FOR_DEFINED_RESULT, "Otherwise the factors are NaN.");
  const auto add = [&](const char* operation, std::vector<hf_operand> operands, auto infer,
                       const char* note, std::vector<hf_attribute> attributes = {}) {
    registry.add_contract({operation,
                           std::move(operands),
                           std::move(attributes),
                           infer,
                           HF_WIDEN_HALVES,
                           nullptr,
                           {propagates},
                           note});
  };
  add("hyperfold.qr", {rectangle, output("Q", HF_MATRIX, "m,p"), output("R", HF_MATRIX, "p,n")},
      infer_qr, "p is min(m, n) or, with complete, m. R's diagonal is real, with LAPACK's signs.",
      {integer_attribute("complete")});
  add("hyperfold.qr_r", {rectangle, output("out", HF_MATRIX, "k,n")}, infer_shorter_side<1>,
      "R alone; k is min(m, n).");
  add("hyperfold.qr_raw", {rectangle, output("h", HF_MATRIX, "n,m"), output("tau", HF_VECTOR, "k")},
      infer_shorter_side<2>,
      "The transpose of LAPACK's compact form, and its reflectors' scalars; k is min(m, n).");
  constexpr hf_operand order = output("P", HF_VECTOR, "n", HF_RULE_INT64);
  add("hyperfold.qr_pivoted",
      {rectangle, output("Q", HF_MATRIX, "m,p"), output("R", HF_MATRIX, "p,n"), order}, infer_qr,
      "As qr, of the columns in the order P, in which the sizes on R's diagonal descend.",
      {integer_attribute("complete")});
  add("hyperfold.qr_r_pivoted", {rectangle, output("R", HF_MATRIX, "k,n"), order},
      infer_shorter_side<1>, "R and P alone; k is min(m, n).");
}

void complex_schur(Composer& c) {
  if (is_complex_dtype(c.dtype())) {
    c.run(op<"schur">, {c[0], c[1], c[2]});
    return;
  }
  const TriangularForm form(c, c[0]);
  c.copy(form.t, c[1]);
  c.copy(form.z, c[2]);
}

void add_schur(Registry& registry) {
  const auto contract = [](const char* operation, std::uint32_t rule, const char* note) {
    return Contract{.operation = operation,
                    .operands = {square, output("T", HF_MATRIX, "n,n", rule),
                                 output("Z", HF_MATRIX, "n,n", rule)},
                    .flags = HF_WIDEN_HALVES,
                    .requirements = {finite},
                    .note = note};
  };
  registry.add_contract(
      contract("hyperfold.schur", HF_RULE_COMMON,
               "a = Z T Z^H, in no set order. A real T has a 2x2 block with equal "
               "diagonal elements for each complex pair of eigenvalues."));
  compose(registry,
          contract("hyperfold.schur_complex", HF_RULE_COMPLEX, "As schur, with a triangular T."),
          {complex_schur}, {"real form, then rotations", "12*n^3", "6*n^2", HF_BACKWARD_STABLE});
}

void add_eigensolvers(Registry& registry) {
  constexpr hf_attribute upper = integer_attribute("upper");
  registry.add_contract({
      .operation = "hyperfold.eigh",
      .operands = {square, output("eigenvalues", HF_VECTOR, "n", HF_RULE_REAL),
                   output("eigenvectors", HF_MATRIX, "n,n")},
      .attributes = {upper},
      .flags = HF_WIDEN_HALVES,
      .requirements = {finite, hermitian},
      .note = "Eigenvalues ascend. Eigenvectors are orthonormal columns, each unique at most up to "
              "phase.",
  });
  registry.add_contract({
      .operation = "hyperfold.eigvalsh",
      .operands = {square, output("out", HF_VECTOR, "n", HF_RULE_REAL)},
      .attributes = {upper},
      .flags = HF_WIDEN_HALVES,
      .requirements = {finite, hermitian},
      .note = "Eigenvalues ascend.",
  });

  constexpr hf_requirement normal =
      assumed(HF_REQUIRE_NORMAL, HF_FOR_ACCURACY,
              "Eigenvalues of a non-normal matrix can be arbitrarily sensitive.");
  registry.add_contract({
      .operation = "hyperfold.eig",
      .operands = {square, output("eig", HF_EIGEN, "n", HF_RULE_COMPLEX)},
      .flags = HF_WIDEN_HALVES,
      .requirements = {finite, normal},
      .note = "In no set order. Each right eigenvector has unit length, and its largest component "
              "is real and positive.",
  });
  registry.add_contract({
      .operation = "hyperfold.eigvals",
      .operands = {square, output("out", HF_VECTOR, "n", HF_RULE_COMPLEX)},
      .flags = HF_WIDEN_HALVES,
      .requirements = {finite, normal},
      .note =
          "In no set order. A real matrix's eigenvalues are exactly real or exact conjugate pairs.",
  });

  constexpr const char* tie_note =
      "Among equal magnitudes the largest real part wins, then the largest imaginary part. "
      "Differences up to 16 sqrt(n) eps times the largest magnitude count as none.";
  constexpr hf_operand value = output("eigenvalue", HF_SCALAR, nullptr, HF_RULE_COMPLEX);
  constexpr hf_operand vector = output("eigenvector", HF_VECTOR, "n", HF_RULE_COMPLEX);
  registry.add_contract({.operation = "hyperfold.select_dominant",
                         .operands = {input("eig", HF_EIGEN, "n", HF_RULE_COMPLEX), value, vector},
                         .infer = require_an_eigenvalue,
                         .flags = HF_INTERNAL,
                         .note = tie_note});
  const auto add_dominant = [&](const char* operation, std::vector<hf_operand> operands,
                                void (*body)(Composer&)) {
    compose(
        registry,
        {operation,
         std::move(operands),
         {},
         require_an_eigenvalue,
         HF_WIDEN_HALVES,
         nullptr,
         {finite, assumed(HF_REQUIRE_UNIQUE_DOMINANT_EIGENVALUE, HF_FOR_UNIQUE_RESULT, tie_note)}},
        {body}, {"all eigenpairs, then the largest", "13*n^3", "2*n^2", HF_CONDITIONALLY_STABLE});
  };
  add_dominant("hyperfold.dominant_eig", {square, value, vector},
               [](Composer& c) { find_dominant(c, c[1], c[2]); });
  add_dominant("hyperfold.principal_eigenvector",
               {square, output("out", HF_VECTOR, "n", HF_RULE_COMPLEX)},
               [](Composer& c) { find_dominant(c, c.temporary({}, c[1].dtype), c[1]); });
}

void add_hermitian_svd(Registry& registry) {
  const auto add = [&](const char* operation, std::vector<hf_operand> operands,
                       void (*body)(Composer&), const char* work) {
    compose(registry,
            {.operation = operation,
             .operands = std::move(operands),
             .flags = HF_WIDEN_HALVES,
             .requirements = {finite, hermitian},
             .note = "From the lower triangle. Singular values descend."},
            {body}, {"mirror, then decompose", work, "n^2", HF_BACKWARD_STABLE});
  };
  add(
      "hyperfold.svd_hermitian",
      {square, output("U", HF_MATRIX, "n,n"), output("S", HF_VECTOR, "n", HF_RULE_REAL),
       output("Vh", HF_MATRIX, "n,n")},
      [](Composer& c) { c.run(op<"svd">, {mirrored(c, c[0]), c[1], c[2], c[3]}); }, "7*n^3");
  add(
      "hyperfold.svdvals_hermitian", {square, output("out", HF_VECTOR, "n", HF_RULE_REAL)},
      [](Composer& c) { c.run(op<"svdvals">, {mirrored(c, c[0]), c[1]}); }, "2*n^3");
}

}  // namespace

void add_decompositions(Registry& registry) {
  add_qr(registry);
  add_eigensolvers(registry);
  add_schur(registry);
  registry.add_contract({
      .operation = "hyperfold.svd",
      .operands = {rectangle, output("U", HF_MATRIX, "m,p"),
                   output("S", HF_VECTOR, "k", HF_RULE_REAL), output("Vh", HF_MATRIX, "q,n")},
      .attributes = {integer_attribute("full_matrices", 1)},
      .infer = infer_svd,
      .flags = HF_WIDEN_HALVES,
      .requirements = {finite},
      .note =
          "Singular values descend. k is min(m, n); p and q are k or, with full_matrices, m and n.",
  });
  registry.add_contract({
      .operation = "hyperfold.svdvals",
      .operands = {rectangle, output("out", HF_VECTOR, "k", HF_RULE_REAL)},
      .infer = infer_shorter_side<1>,
      .flags = HF_WIDEN_HALVES,
      .requirements = {finite},
      .note = "Singular values descend; k is min(m, n).",
  });
  add_hermitian_svd(registry);
}

}  // namespace operations
