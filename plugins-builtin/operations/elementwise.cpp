#include "operations.hpp"

namespace operations {

void add_elementwise(Registry& registry) {
  registry.add_contract(
      {.operation = "hyperfold.add",
       .operands = {input("x", HF_ARRAY), input("y", HF_ARRAY), output("out", HF_ARRAY)}});
}

}  // namespace operations
