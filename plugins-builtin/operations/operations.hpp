// What the built-in contracts share. Each group's file holds its contracts and their compositions.
#pragma once

#include "common/declarations.hpp"

namespace operations {

using namespace hyperfold::sdk;
using common::assumed;
using common::checked;
using common::compose;
using common::op;

void add_elementwise(Registry& registry);
void add_reductions(Registry& registry);
void add_products(Registry& registry);
void add_exponential(Registry& registry);
void add_lu(Registry& registry);
void add_cholesky(Registry& registry);
void add_solvers(Registry& registry);
void add_least_squares(Registry& registry);
void add_decompositions(Registry& registry);
void add_matrix_functions(Registry& registry);
void add_polar(Registry& registry);
void add_equations(Registry& registry);
void add_riccati(Registry& registry);
void add_hermitian_variants(Registry& registry);
void add_quantum(Registry& registry);
void add_programs(Registry& registry);

inline constexpr hf_requirement nonsingular =
    checked(HF_REQUIRE_NONSINGULAR,
            "A pivot that is zero is reported, and one that only rounding kept from it; rcond "
            "measures nearness to singularity.");
inline constexpr hf_requirement finite =
    checked(HF_REQUIRE_FINITE, "NaN and infinity are reported before any iteration.");
inline constexpr hf_requirement hermitian =
    assumed(HF_REQUIRE_HERMITIAN, HF_FOR_DEFINED_RESULT,
            "Only one triangle and the real part of the diagonal are read.");

inline constexpr hf_operand square = input("a", HF_MATRIX, "n,n");
inline constexpr hf_operand rectangle = input("a", HF_MATRIX, "m,n");
inline constexpr hf_operand square_result = output("out", HF_MATRIX, "n,n");
inline constexpr hf_operand scalar_result = output("out", HF_SCALAR);
inline constexpr hf_operand real_result = output("out", HF_SCALAR, nullptr, HF_RULE_REAL);
inline constexpr hf_operand verdict = output("out", HF_SCALAR, nullptr, HF_RULE_BOOL);
inline constexpr hf_operand right_side = input("b", HF_MATRIX, "n,r?");
inline constexpr hf_operand solution = output("out", HF_MATRIX, "n,r?");
inline constexpr const char* right_side_hint =
    "for a stack of vectors give b a last axis of length 1";

/// An `infer` callback for contracts whose first attribute is `trans`.
inline void check_trans(hf_view*, const hf_value* attributes) {
  if (attributes[0].integer < 0 || attributes[0].integer > 2) {
    refuse("trans is ", attributes[0].integer, "; expected 0, 1 (transpose) or 2 (adjoint)");
  }
}

inline View real_temporary(Composer& c, std::initializer_list<Index> extents) {
  return c.temporary(extents, real_dtype(c.dtype()));
}

inline View everywhere(const View& scalar) { return scalar.with_axis(0).with_axis(0); }

/// Views a packed temporary as reals: each complex number becomes two elements of the last axis.
inline View as_reals(View view) {
  if (is_complex_dtype(view.dtype)) {
    view.dtype = real_dtype(view.dtype);
    std::for_each(view.strides, view.strides + view.rank - 1, [](Index& stride) { stride *= 2; });
    view.extents[view.rank - 1] *= 2;
    view.batch_stride *= 2;
  }
  return view;
}

/// Runs an elementwise operation on views of any ranks, which broadcast as in NumPy.
template <class... Views>
void broadcast(Composer& c, std::uint32_t operation, const Views&... views) {
  const auto raised = [rank = std::max({views.rank...})](View view) {
    while (view.rank < rank) {
      view = view.with_axis(0);
    }
    return view;
  };
  c.run(operation, {raised(views)...});
}

inline View product(Composer& c, const View& a, const View& b) {
  const View result = c.temporary({a.rows(), b.columns()}, common_dtype(a.dtype, b.dtype));
  c.run(op<"matmul">, {a, b, result});
  return result;
}

/// out = (a + aᴴ) / 2, which is exactly a if that is Hermitian and has no subnormal element.
inline void hermitian_part(Composer& c, const View& a, const View& out) {
  const View half = c.temporary({2, a.rows(), a.rows()}, out.dtype);
  broadcast(c, op<"scale">, a, c.constant(0.5, real_dtype(out.dtype)), half[0]);
  c.copy(half[0].adjoint(), half[1]);
  c.run(op<"add">, {half[0], half[1], out});
}

/// Returns `body()`. If that fails numerically, its message would name the operands of a nested
/// call, so `instead` is reported: a message, or a function that throws.
template <class Body, class Instead>
auto explain_failure(const Body& body, const Instead& instead) {
  try {
    return body();
  } catch (const Failure& failure) {
    if (failure.status() != HF_NUMERICAL_FAILURE) {
      throw;
    }
    if constexpr (std::is_invocable_v<Instead>) {
      instead();
      throw;
    } else {
      throw Failure(HF_NUMERICAL_FAILURE, instead, failure.pivot());
    }
  }
}

/// A temporary in double precision, real or complex as the call is.
inline View wide(Composer& c, std::initializer_list<Index> extents) {
  return c.temporary(extents, common_dtype(c.dtype(), HF_FLOAT64));
}

/// The matrix in double precision, copied only if necessary. It is complex if the call
/// is.
inline View in_double(Composer& c, const View& a) {
  if (real_dtype(a.dtype) == HF_FLOAT64 && a.flags == 0) {
    return a;
  }
  const View result = wide(c, {a.rows(), a.columns()});
  c.copy(a, result);
  return result;
}

inline View wide_reals(Composer& c, std::initializer_list<Index> extents) {
  return c.temporary(extents, HF_FLOAT64);
}

/// A real scalar or vector in double precision, copied only if necessary.
inline View widened(Composer& c, const View& x) {
  if (x.dtype == HF_FLOAT64) {
    return x;
  }
  const View result = x.rank == 0 ? wide_reals(c, {}) : wide_reals(c, {x.extents[0]});
  c.copy(x, result);
  return result;
}

/// Runs an operation on two operands in double precision, and rounds its result into `out`.
inline void run_into(Composer& c, std::uint32_t operation, const View& x, const View& y,
                     const View& out) {
  const hf_dtype type = common_dtype(out.dtype, HF_FLOAT64);
  const View result = type == out.dtype ? out
                      : out.rank == 1   ? c.temporary({out.extents[0]}, type)
                                        : c.temporary({out.rows(), out.columns()}, type);
  c.run(operation, {x, y, result});
  if (type != out.dtype) {
    c.copy(result, out);
  }
}

/// One for all the items, and so only to be read.
inline View identity(Composer& c, Index n) {
  return c.once_if(true, [&] {
    const View result = c.temporary({n, n});
    c.run(op<"eye">, {result});
    return result;
  });
}

/// The `outer`-norm of the `inner`-norms of a matrix's rows.
inline View mixed_norm(Composer& c, const View& a, double inner, double outer) {
  const View result = c.temporary({}, real_dtype(a.dtype));
  c.run(op<"mixed_norm">, {a, result}, {real_value(inner), real_value(outer)});
  return result;
}

/// The Hermitian matrix that shares the lower triangle of `a`.
inline View mirrored(Composer& c, const View& a) {
  const View result = c.temporary({a.rows(), a.rows()});
  c.run(op<"mirror_lower">, {a, result});
  return result;
}

/// Whether any item of the piece holds NaN or infinity in this matrix.
inline bool any_not_finite(Composer& c, const View& a) {
  const View size = mixed_norm(c, a, infinity<double>, infinity<double>);
  const View difference = c.temporary({}, size.dtype);
  const View is_not_zero = c.temporary({}, HF_BOOL);
  c.run(op<"subtract">, {size, size, difference});
  c.copy(difference, is_not_zero);
  return c.any(is_not_zero);
}

struct Factors {
  View factors;
  View pivots;
  View swaps;
};

inline Factors factorise(Composer& c, const View& a, bool allow_singular = false) {
  const Index n = a.rows();
  const Factors lu{c.temporary({n, n}, a.dtype), c.temporary({n}, HF_INT64),
                   c.temporary({}, HF_INT64)};
  c.run(op<"lu_factor">, {a, lu.factors, lu.pivots, lu.swaps},
        {integer_value(allow_singular ? 1 : 0)});
  return lu;
}

}  // namespace operations
