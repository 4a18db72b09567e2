// Linear matrix equations, by the method of Bartels and Stewart.
#pragma once

#include "schur_basis.hpp"

namespace operations {

enum class Time : std::uint8_t { Continuous, Discrete };

/// A coefficient of an equation, in a basis where it is triangular.
struct Coefficient {
  Coefficient(Composer& c, const View& a) : balanced(c, a), form(c, balanced.b) {}

  Balanced balanced;
  TriangularForm form;
};

/// Solves a x + x bᴴ = q or, in discrete time, x − a x bᴴ = q.
inline void solve_equation(Composer& c, const Coefficient& a, const Coefficient& b, const View& q,
                           const View& x, Time time, bool must_be_stable = false) {
  const View scaled = wide(c, {q.rows(), q.columns()});
  scale_lines(c, a.balanced.inverses, q, b.balanced.inverses, scaled);
  // A real matrix times a complex one is a real product, with twice the columns.
  const View halfway = complex_temporary(c, q.rows(), q.columns());
  if (is_complex_dtype(c.dtype())) {
    c.run(op<"matmul">, {scaled, b.form.z, halfway});
  } else {
    c.run(op<"matmul">, {scaled, as_reals(b.form.z), as_reals(halfway)});
  }
  const View y = product(c, a.form.z.adjoint(), halfway);
  c.run(op<"triangular_sylvester">, {a.form.t, a.form.errors, b.form.t, b.form.errors, y},
        {integer_value(time == Time::Discrete ? 1 : 0), integer_value(must_be_stable ? 1 : 0)});
  scale_lines(c, a.balanced.scales, from_schur_basis(c, a.form.z, y, b.form.z), b.balanced.scales,
              x);
}

}  // namespace operations
