#include "operations.hpp"

namespace operations {
namespace {

/// The attribute `trans` is 0 for A, 1 for its transpose and 2 for its adjoint.
void check_trans(hf_view*, const hf_value* attributes) {
  if (attributes[0].integer < 0 || attributes[0].integer > 2) {
    refuse("trans is ", attributes[0].integer, "; expected 0, 1 (transpose) or 2 (adjoint)");
  }
}

}  // namespace

void add_factors(Registry& registry) {
  registry.add_contract({
      .operation = "hyperfold.lu_factor",
      .operands = {input("a", HF_MATRIX, "n,n"), output("lu", HF_LU, "n")},
      .attributes = {integer_attribute("allow_singular")},
      .flags = HF_WIDEN_HALVES,
      .requirements = {nonsingular},
      .note = "P A = L U with partial pivoting. With allow_singular, a zero pivot stays in U.",
  });
  registry.add_contract({
      .operation = "hyperfold.lu_solve",
      .operands = {input("lu", HF_LU, "n"), input("b", HF_MATRIX, "n,r?"),
                   output("out", HF_MATRIX, "n,r?")},
      .attributes = {integer_attribute("trans")},
      .infer = check_trans,
      .shape_hint = right_side_hint,
      .requirements = {nonsingular},
      .note = "trans is 0 to solve with A, 1 with its transpose and 2 with its adjoint.",
  });
}

}  // namespace operations
