#include "operations.hpp"

namespace operations {
namespace {

void solve(Composer& c) {
  const Factors lu = factorise(c, c[0]);
  c.run(op("lu_solve"), {lu.factors, lu.pivots, lu.swaps, c[1], c[2]});
}

}  // namespace

void add_solvers(Registry& registry) {
  add_composition(registry,
                  registry.add_contract({
                      .operation = "hyperfold.solve",
                      .operands = {input("a", HF_MATRIX, "n,n"), input("b", HF_MATRIX, "n,r?"),
                                   output("out", HF_MATRIX, "n,r?")},
                      .shape_hint = right_side_hint,
                      .requirements = {nonsingular},
                  }),
                  {solve},
                  {"factor, then solve", "n^3/3 + n^2*r", "n^2 + n", HF_CONDITIONALLY_STABLE});
}

}  // namespace operations
