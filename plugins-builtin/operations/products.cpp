#include "operations.hpp"

namespace operations {

void add_products(Registry& registry) {
  registry.add_contract({
      .operation = "hyperfold.matmul",
      .operands = {input("a", HF_MATRIX, "m?,k"), input("b", HF_MATRIX, "k,n?"),
                   output("out", HF_MATRIX, "m?,n?")},
      .shape_hint = "expected as many rows in b as columns in a",
      .note = "An adjoint operand is a transposed and conjugated view of the original.",
  });
}

}  // namespace operations
