// The nearest unitary matrix and the nearest rotation, through the SVD.
#include "operations.hpp"

namespace operations {
namespace {

struct ThinSvd {
  ThinSvd(Composer& c, const View& a)
      : u(c.temporary({a.rows(), std::min(a.rows(), a.columns())})),
        values(real_temporary(c, {u.columns()})),
        vh(c.temporary({u.columns(), a.columns()})) {
    c.run(op<"svd">, {a, u, values, vh}, {integer_value(0)});
  }

  View u;
  View values;
  View vh;
};

void infer_polar(hf_view* views, const hf_value* attributes) {
  views[2].extents[0] = views[2].extents[1] = views[0].extents[attributes[0].integer != 0 ? 0 : 1];
}

void polar(Composer& c) {
  const ThinSvd svd(c, c[0]);
  c.run(op<"matmul">, {svd.u, svd.vh, c[1]});
  const View basis = c.call().flag(0) ? svd.u : svd.vh.adjoint();
  const View scaled = c.temporary({basis.rows(), basis.columns()});
  c.run(op<"scale">, {basis, svd.values.with_axis(0), scaled});
  c.run(op<"mirror_lower">, {product(c, scaled, basis.adjoint()), c[2]});
}

void nearest_rotation(Composer& c) {
  const Index n = c[0].rows();
  if (n == 0) {
    return;
  }
  const ThinSvd svd(c, c[0]);
  const View determinant = c.temporary({});
  c.run(op<"matmul">, {svd.u, svd.vh, c[1]});
  c.run(op<"det">, {c[1], determinant});
  View turned = svd.u;
  if (is_complex_dtype(c.dtype())) {
    const View phases = c.temporary({n});
    turned = c.temporary({n, n});
    c.run(op<"share_phase">, {svd.values, determinant, phases});
    c.run(op<"multiply">, {svd.u, phases.with_axis(0), turned});
  } else {
    // A reflection is undone along the direction of the least singular value.
    const View is_reflection = c.temporary({}, HF_BOOL);
    c.run(op<"less">, {determinant, c.constant(0, c.dtype()), is_reflection});
    if (!c.any(is_reflection, true)) {
      return;
    }
    const View last = svd.u.transposed()[n - 1];
    const View negated = c.temporary({n});
    broadcast(c, op<"multiply">, last, c.constant(-1, c.dtype()), negated);
    broadcast(c, op<"copy_where">, negated, is_reflection, last);
  }
  c.run(op<"matmul">, {turned, svd.vh, c[1]});
}

}  // namespace

void add_polar(Registry& registry) {
  compose(registry,
          {.operation = "hyperfold.polar",
           .operands = {rectangle, output("u", HF_MATRIX, "m,n"), output("p", HF_MATRIX, "k,k")},
           .attributes = {integer_attribute("left")},
           .infer = infer_polar,
           .requirements = {finite},
           .note = "a = u p and k is n or, with left, a = p u and k is m. p is positive "
                   "semidefinite, and the columns or the rows of u are orthonormal."},
          {polar},
          {"products of the SVD", "(9*m*n + 200)*min(m, n)", "3*m*n + k^2", HF_BACKWARD_STABLE});
  compose(registry,
          {.operation = "hyperfold.nearest_rotation",
           .operands = {square, square_result},
           .requirements = {finite},
           .note = "The unitary matrix of determinant 1 that is nearest in the Frobenius norm."},
          {nearest_rotation},
          {"products of the SVD", "9*n^3 + 200*n", "3*n^2", HF_BACKWARD_STABLE});
  registry.add_contract({
      .operation = "hyperfold.share_phase",
      .operands = {input("s", HF_VECTOR, "n", HF_RULE_REAL), input("phase", HF_SCALAR),
                   output("out", HF_VECTOR, "n")},
      .flags = HF_INTERNAL,
      .note = "For descending s, the complex numbers of size 1 whose product undoes the phase and "
              "whose real parts have the largest sum, weighted by s.",
  });
}

}  // namespace operations
