#include "equations.hpp"

namespace operations {
namespace {

void sylvester(Composer& c) {
  const Coefficient a(c, c[0]);
  const Coefficient b = explain_failure([&] { return Coefficient(c, c[1].adjoint()); },
                                        "b holds NaN or infinity; expected finite values");
  solve_equation(c, a, b, c[2], c[3], Time::Continuous);
}

template <Time Kind>
void lyapunov(Composer& c) {
  const Coefficient a(c, c[0]);
  solve_equation(c, a, a, c[1], c[2], Kind);
}

void check_diagonals(hf_view* views, const hf_value*) {
  const Index n = views[1].extents[0];
  if (views[0].extents[0] != std::max<Index>(n - 1, 0)) {
    refuse("lower and upper have ", views[0].extents[0], " elements but diagonal has ", n,
           "; expected one fewer than diagonal");
  }
}

}  // namespace

void add_equations(Registry& registry) {
  constexpr hf_requirement solvable =
      checked(HF_REQUIRE_NONSINGULAR, "Of the equation, as judged from the eigenvalues.");
  const auto add = [&](const char* operation, std::vector<hf_operand> operands, const char* note,
                       void (*body)(Composer&), const char* work, const char* space) {
    compose(registry,
            {.operation = operation,
             .operands = std::move(operands),
             .requirements = {finite, solvable},
             .note = note},
            {body}, {"substitution between Schur forms", work, space, HF_CONDITIONALLY_STABLE});
  };
  add("hyperfold.solve_sylvester",
      {input("a", HF_MATRIX, "m,m"), input("b", HF_MATRIX, "n,n"), input("q", HF_MATRIX, "m,n"),
       output("out", HF_MATRIX, "m,n")},
      "The x with a x + x b = q.", sylvester, "15*(m^3 + n^3) + 8*m*n*(m + n)",
      "7*(m^2 + n^2) + 10*m*n");
  const std::vector operands{square, input("q", HF_MATRIX, "n,n"), square_result};
  add("hyperfold.solve_continuous_lyapunov", operands, "The x with a x + x a^H = q.",
      lyapunov<Time::Continuous>, "30*n^3", "17*n^2");
  add("hyperfold.solve_discrete_lyapunov", operands, "The x with x - a x a^H = q.",
      lyapunov<Time::Discrete>, "30*n^3", "17*n^2");
  registry.add_contract({
      .operation = "hyperfold.triangular_sylvester",
      .operands = {input("a", HF_MATRIX, "m,m"),
                   input("a_errors", HF_VECTOR, "m", HF_RULE_REAL),
                   input("b", HF_MATRIX, "n,n"),
                   input("b_errors", HF_VECTOR, "n", HF_RULE_REAL),
                   {sizeof(hf_operand), HF_MATRIX, HF_READ_WRITE, HF_RULE_COMMON, "c", "m,n"}},
      .attributes = {integer_attribute("discrete"), integer_attribute("stable")},
      .flags = HF_INTERNAL,
      .note = "For upper triangles, overwrites c with the x for which a x + x b^H or, with "
              "discrete, x - a x b^H is c. It fails if errors of those sizes in the eigenvalues "
              "could make the equation singular, and with stable also if a is not stable.",
  });
  registry.add_contract({
      .operation = "hyperfold.solve_tridiagonal",
      .operands = {input("lower", HF_VECTOR, "k"), input("diagonal", HF_VECTOR, "n"),
                   input("upper", HF_VECTOR, "k"), right_side, solution},
      .infer = check_diagonals,
      .shape_hint = right_side_hint,
      .requirements = {checked(HF_REQUIRE_NONSINGULAR, "A pivot that is zero is reported.")},
      .note = "With partial pivoting; k is n - 1.",
  });
}

}  // namespace operations
