// A matrix in the basis where it is triangular, which matrix functions and equations start from.
#pragma once

#include "operations.hpp"

namespace operations {

inline View complex_temporary(Composer& c, Index rows, Index columns) {
  return c.temporary({rows, columns}, HF_COMPLEX128);
}

inline View as_complex(Composer& c, const View& a) {
  if (a.dtype == HF_COMPLEX128) {
    return a;
  }
  const View result = complex_temporary(c, a.rows(), a.columns());
  c.copy(a, result);
  return result;
}

/// a = Z T Zᴴ with a triangular T, in complex double precision.
struct TriangularForm {
  TriangularForm(Composer& c, const View& a) : errors(wide_reals(c, {a.rows()})) {
    const View blocks = wide(c, {a.rows(), a.rows()});
    const View vectors = wide(c, {a.rows(), a.rows()});
    c.run(op<"schur">, {in_double(c, a), blocks, vectors});
    t = as_complex(c, blocks);
    z = as_complex(c, vectors);
    c.run(op<"triangularise">, {t, z, errors});
  }

  View t;
  View z;
  /// What rounding may have added to each eigenvalue.
  View errors;
};

/// a = D B D⁻¹, with powers of two on the diagonal of D, so that the unknowns' units do not count.
struct Balanced {
  Balanced(Composer& c, const View& a)
      : b(wide(c, {a.rows(), a.rows()})),
        scales(wide_reals(c, {a.rows()})),
        inverses(wide_reals(c, {a.rows()})) {
    c.run(op<"balance">, {in_double(c, a), b, scales, inverses});
  }

  View b;
  View scales;
  View inverses;
};

/// out = diag(left) x diag(right)
inline void scale_lines(Composer& c, const View& left, const View& x, const View& right,
                        const View& out) {
  const View factors = wide_reals(c, {x.rows(), x.columns()});
  c.run(op<"outer">, {left, right, factors});
  run_into(c, op<"scale">, x, factors, out);
}

/// left x rightᴴ for packed complex temporaries. A real call gets only its real part.
inline View from_schur_basis(Composer& c, const View& left, const View& x, const View& right) {
  const View halfway = product(c, left, x);
  return is_complex_dtype(c.dtype()) ? product(c, halfway, right.adjoint())
                                     : product(c, as_reals(halfway), as_reals(right).transposed());
}

}  // namespace operations
