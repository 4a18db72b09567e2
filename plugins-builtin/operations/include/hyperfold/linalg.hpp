// A typed function for every public operation. write_linalg.py makes this file from the catalogue.
// clang-format off
#pragma once

#include <hyperfold/linalg/call.hpp>
#include <limits>

namespace hyperfold {

namespace detail { using AbsoluteCall = Typed<signature("hyperfold.absolute@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto absolute(const X& x, const FunctionOptions& options = {}) {
  return detail::AbsoluteCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void absolute(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::AbsoluteCall::call(out, options, {}, x);
}

namespace detail { using AddCall = Typed<signature("hyperfold.add@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto add(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::AddCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void add(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::AddCall::call(out, options, {}, x, y);
}

namespace detail { using AdjointCall = Typed<signature("hyperfold.adjoint@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto adjoint(const A& a, const FunctionOptions& options = {}) {
  return detail::AdjointCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void adjoint(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::AdjointCall::call(out, options, {}, a);
}

namespace detail { using ArccosCall = Typed<signature("hyperfold.arccos@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto arccos(const X& x, const FunctionOptions& options = {}) {
  return detail::ArccosCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void arccos(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ArccosCall::call(out, options, {}, x);
}

namespace detail { using ArccoshCall = Typed<signature("hyperfold.arccosh@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto arccosh(const X& x, const FunctionOptions& options = {}) {
  return detail::ArccoshCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void arccosh(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ArccoshCall::call(out, options, {}, x);
}

namespace detail { using ArcsinCall = Typed<signature("hyperfold.arcsin@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto arcsin(const X& x, const FunctionOptions& options = {}) {
  return detail::ArcsinCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void arcsin(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ArcsinCall::call(out, options, {}, x);
}

namespace detail { using ArcsinhCall = Typed<signature("hyperfold.arcsinh@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto arcsinh(const X& x, const FunctionOptions& options = {}) {
  return detail::ArcsinhCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void arcsinh(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ArcsinhCall::call(out, options, {}, x);
}

namespace detail { using ArctanCall = Typed<signature("hyperfold.arctan@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto arctan(const X& x, const FunctionOptions& options = {}) {
  return detail::ArctanCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void arctan(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ArctanCall::call(out, options, {}, x);
}

namespace detail { using Arctan2Call = Typed<signature("hyperfold.arctan2@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto arctan2(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::Arctan2Call::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void arctan2(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::Arctan2Call::call(out, options, {}, x, y);
}

namespace detail { using ArctanhCall = Typed<signature("hyperfold.arctanh@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto arctanh(const X& x, const FunctionOptions& options = {}) {
  return detail::ArctanhCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void arctanh(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ArctanhCall::call(out, options, {}, x);
}

namespace detail { using CbrtCall = Typed<signature("hyperfold.cbrt@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto cbrt(const X& x, const FunctionOptions& options = {}) {
  return detail::CbrtCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void cbrt(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::CbrtCall::call(out, options, {}, x);
}

namespace detail { using CeilCall = Typed<signature("hyperfold.ceil@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto ceil(const X& x, const FunctionOptions& options = {}) {
  return detail::CeilCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void ceil(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::CeilCall::call(out, options, {}, x);
}

namespace detail { using ChoInvCall = Typed<signature("hyperfold.cho_inv@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class Factor> requires Operands<Factor>
auto cho_inv(const Factor& factor, const FunctionOptions& options = {}) {
  return detail::ChoInvCall::call(options, {}, factor);
}
template <class Factor, class... Out> requires Operands<Factor>
void cho_inv(const Factor& factor, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ChoInvCall::call(out, options, {}, factor);
}

namespace detail { using ChoLogdetCall = Typed<signature("hyperfold.cho_logdet@1", {HF_RULE_REAL}, false, AsVector::Never)>; }
template <class Factor> requires Operands<Factor>
auto cho_logdet(const Factor& factor, const FunctionOptions& options = {}) {
  return detail::ChoLogdetCall::call(options, {}, factor);
}
template <class Factor, class... Out> requires Operands<Factor>
void cho_logdet(const Factor& factor, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ChoLogdetCall::call(out, options, {}, factor);
}

namespace detail { using ChoRcondCall = Typed<signature("hyperfold.cho_rcond@1", {HF_RULE_REAL}, false, AsVector::Never)>; }
template <class Factor> requires Operands<Factor>
auto cho_rcond(const Factor& factor, const FunctionOptions& options = {}) {
  return detail::ChoRcondCall::call(options, {}, factor);
}
template <class Factor, class... Out> requires Operands<Factor>
void cho_rcond(const Factor& factor, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ChoRcondCall::call(out, options, {}, factor);
}

namespace detail { using ChoSolveCall = Typed<signature("hyperfold.cho_solve@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Alone)>; }
template <class Factor, class B> requires Operands<Factor, B>
auto cho_solve(const Factor& factor, const B& b, const FunctionOptions& options = {}) {
  return detail::ChoSolveCall::call(options, {}, factor, b);
}
template <class Factor, class B, class... Out> requires Operands<Factor, B>
void cho_solve(const Factor& factor, const B& b, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ChoSolveCall::call(out, options, {}, factor, b);
}

struct ChoUpdateAttributes { Index downdate = 0; };
namespace detail { using ChoUpdateCall = Typed<signature("hyperfold.cho_update@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Always)>; }
template <class Factor, class X> requires Operands<Factor, X>
auto cho_update(const Factor& factor, const X& x, const ChoUpdateAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::ChoUpdateCall::call(options, {{"downdate", attributes.downdate}}, factor, x);
}
template <class Factor, class X, class... Out> requires Operands<Factor, X>
void cho_update(const Factor& factor, const X& x, const Into<Out...>& out, const ChoUpdateAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::ChoUpdateCall::call(out, options, {{"downdate", attributes.downdate}}, factor, x);
}

struct CholeskyAttributes { Index upper = 0; };
namespace detail { using CholeskyCall = Typed<signature("hyperfold.cholesky@1", {HF_RULE_COMMON}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto cholesky(const A& a, const CholeskyAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::CholeskyCall::call(options, {{"upper", attributes.upper}}, a);
}
template <class A, class... Out> requires Operands<A>
void cholesky(const A& a, const Into<Out...>& out, const CholeskyAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::CholeskyCall::call(out, options, {{"upper", attributes.upper}}, a);
}

struct CondAttributes { double ord = std::numeric_limits<double>::infinity(); Index schatten = 1; };
namespace detail { using CondCall = Typed<signature("hyperfold.cond@1", {HF_RULE_REAL}, false, AsVector::Never)>; }
template <class X> requires Operands<X>
auto cond(const X& x, const CondAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::CondCall::call(options, {{"ord", attributes.ord}, {"schatten", attributes.schatten}}, x);
}
template <class X, class... Out> requires Operands<X>
void cond(const X& x, const Into<Out...>& out, const CondAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::CondCall::call(out, options, {{"ord", attributes.ord}, {"schatten", attributes.schatten}}, x);
}

namespace detail { using ConjugateCall = Typed<signature("hyperfold.conjugate@1", {HF_RULE_COMMON}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto conjugate(const X& x, const FunctionOptions& options = {}) {
  return detail::ConjugateCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void conjugate(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ConjugateCall::call(out, options, {}, x);
}

namespace detail { using CopysignCall = Typed<signature("hyperfold.copysign@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto copysign(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::CopysignCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void copysign(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::CopysignCall::call(out, options, {}, x, y);
}

namespace detail { using CosCall = Typed<signature("hyperfold.cos@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto cos(const X& x, const FunctionOptions& options = {}) {
  return detail::CosCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void cos(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::CosCall::call(out, options, {}, x);
}

namespace detail { using CoshCall = Typed<signature("hyperfold.cosh@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto cosh(const X& x, const FunctionOptions& options = {}) {
  return detail::CoshCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void cosh(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::CoshCall::call(out, options, {}, x);
}

namespace detail { using CrossCall = Typed<signature("hyperfold.cross@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X1, class X2> requires Operands<X1, X2>
auto cross(const X1& x1, const X2& x2, const FunctionOptions& options = {}) {
  return detail::CrossCall::call(options, {}, x1, x2);
}
template <class X1, class X2, class... Out> requires Operands<X1, X2>
void cross(const X1& x1, const X2& x2, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::CrossCall::call(out, options, {}, x1, x2);
}

namespace detail { using DetCall = Typed<signature("hyperfold.det@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto det(const A& a, const FunctionOptions& options = {}) {
  return detail::DetCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void det(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::DetCall::call(out, options, {}, a);
}

struct DiagonalAttributes { Index offset = 0; };
namespace detail { using DiagonalCall = Typed<signature("hyperfold.diagonal@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class X> requires Operands<X>
auto diagonal(const X& x, const DiagonalAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::DiagonalCall::call(options, {{"offset", attributes.offset}}, x);
}
template <class X, class... Out> requires Operands<X>
void diagonal(const X& x, const Into<Out...>& out, const DiagonalAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::DiagonalCall::call(out, options, {{"offset", attributes.offset}}, x);
}

namespace detail { using DivideCall = Typed<signature("hyperfold.divide@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto divide(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::DivideCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void divide(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::DivideCall::call(out, options, {}, x, y);
}

namespace detail { using DominantEigCall = Typed<signature("hyperfold.dominant_eig@1", {HF_RULE_COMPLEX, HF_RULE_COMPLEX}, true, AsVector::Never)>; }
/// Returns eigenvalue, eigenvector.
template <class A> requires Operands<A>
auto dominant_eig(const A& a, const FunctionOptions& options = {}) {
  return detail::DominantEigCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void dominant_eig(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::DominantEigCall::call(out, options, {}, a);
}

namespace detail { using EigCall = Typed<signature("hyperfold.eig@1", {HF_RULE_COMPLEX, HF_RULE_COMPLEX}, true, AsVector::Never)>; }
/// Returns eigenvalues, eigenvectors.
template <class A> requires Operands<A>
auto eig(const A& a, const FunctionOptions& options = {}) {
  return detail::EigCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void eig(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::EigCall::call(out, options, {}, a);
}

struct EighAttributes { Index upper = 0; };
namespace detail { using EighCall = Typed<signature("hyperfold.eigh@1", {HF_RULE_REAL, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns eigenvalues, eigenvectors.
template <class A> requires Operands<A>
auto eigh(const A& a, const EighAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::EighCall::call(options, {{"upper", attributes.upper}}, a);
}
template <class A, class... Out> requires Operands<A>
void eigh(const A& a, const Into<Out...>& out, const EighAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::EighCall::call(out, options, {{"upper", attributes.upper}}, a);
}

struct EighPencilAttributes { Index upper = 0; Index first = 0; Index last = -1; };
namespace detail { using EighPencilCall = Typed<signature("hyperfold.eigh_pencil@1", {HF_RULE_REAL, HF_RULE_COMMON}, true, AsVector::Never, AsVector::Never)>; }
/// Returns eigenvalues, eigenvectors.
template <class A, class B> requires Operands<A, B>
auto eigh_pencil(const A& a, const B& b, const EighPencilAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::EighPencilCall::call(options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void eigh_pencil(const A& a, const B& b, const Into<Out...>& out, const EighPencilAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::EighPencilCall::call(out, options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a, b);
}

struct EighSubsetAttributes { Index upper = 0; Index first = 0; Index last = -1; };
namespace detail { using EighSubsetCall = Typed<signature("hyperfold.eigh_subset@1", {HF_RULE_REAL, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns eigenvalues, eigenvectors.
template <class A> requires Operands<A>
auto eigh_subset(const A& a, const EighSubsetAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::EighSubsetCall::call(options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a);
}
template <class A, class... Out> requires Operands<A>
void eigh_subset(const A& a, const Into<Out...>& out, const EighSubsetAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::EighSubsetCall::call(out, options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a);
}

namespace detail { using EigvalsCall = Typed<signature("hyperfold.eigvals@1", {HF_RULE_COMPLEX}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto eigvals(const A& a, const FunctionOptions& options = {}) {
  return detail::EigvalsCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void eigvals(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::EigvalsCall::call(out, options, {}, a);
}

struct EigvalshAttributes { Index upper = 0; };
namespace detail { using EigvalshCall = Typed<signature("hyperfold.eigvalsh@1", {HF_RULE_REAL}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto eigvalsh(const A& a, const EigvalshAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::EigvalshCall::call(options, {{"upper", attributes.upper}}, a);
}
template <class A, class... Out> requires Operands<A>
void eigvalsh(const A& a, const Into<Out...>& out, const EigvalshAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::EigvalshCall::call(out, options, {{"upper", attributes.upper}}, a);
}

struct EigvalshPencilAttributes { Index upper = 0; Index first = 0; Index last = -1; };
namespace detail { using EigvalshPencilCall = Typed<signature("hyperfold.eigvalsh_pencil@1", {HF_RULE_REAL}, true, AsVector::Never, AsVector::Never)>; }
template <class A, class B> requires Operands<A, B>
auto eigvalsh_pencil(const A& a, const B& b, const EigvalshPencilAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::EigvalshPencilCall::call(options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void eigvalsh_pencil(const A& a, const B& b, const Into<Out...>& out, const EigvalshPencilAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::EigvalshPencilCall::call(out, options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a, b);
}

struct EigvalshSubsetAttributes { Index upper = 0; Index first = 0; Index last = -1; };
namespace detail { using EigvalshSubsetCall = Typed<signature("hyperfold.eigvalsh_subset@1", {HF_RULE_REAL}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto eigvalsh_subset(const A& a, const EigvalshSubsetAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::EigvalshSubsetCall::call(options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a);
}
template <class A, class... Out> requires Operands<A>
void eigvalsh_subset(const A& a, const Into<Out...>& out, const EigvalshSubsetAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::EigvalshSubsetCall::call(out, options, {{"upper", attributes.upper}, {"first", attributes.first}, {"last", attributes.last}}, a);
}

namespace detail { using EqualCall = Typed<signature("hyperfold.equal@1", {HF_RULE_BOOL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto equal(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::EqualCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void equal(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::EqualCall::call(out, options, {}, x, y);
}

namespace detail { using ErfCall = Typed<signature("hyperfold.erf@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto erf(const X& x, const FunctionOptions& options = {}) {
  return detail::ErfCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void erf(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ErfCall::call(out, options, {}, x);
}

namespace detail { using ExpCall = Typed<signature("hyperfold.exp@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto exp(const X& x, const FunctionOptions& options = {}) {
  return detail::ExpCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void exp(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ExpCall::call(out, options, {}, x);
}

namespace detail { using ExpmCall = Typed<signature("hyperfold.expm@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto expm(const A& a, const FunctionOptions& options = {}) {
  return detail::ExpmCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void expm(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ExpmCall::call(out, options, {}, a);
}

namespace detail { using Expm1Call = Typed<signature("hyperfold.expm1@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto expm1(const X& x, const FunctionOptions& options = {}) {
  return detail::Expm1Call::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void expm1(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::Expm1Call::call(out, options, {}, x);
}

namespace detail { using ExpmHermitianCall = Typed<signature("hyperfold.expm_hermitian@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto expm_hermitian(const A& a, const FunctionOptions& options = {}) {
  return detail::ExpmHermitianCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void expm_hermitian(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ExpmHermitianCall::call(out, options, {}, a);
}

namespace detail { using EyeCall = Typed<signature("hyperfold.eye@1", {HF_RULE_COMMON}, false)>; }
template <class... Out>
void eye(const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::EyeCall::call(out, options, {});
}

namespace detail { using FloorCall = Typed<signature("hyperfold.floor@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto floor(const X& x, const FunctionOptions& options = {}) {
  return detail::FloorCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void floor(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::FloorCall::call(out, options, {}, x);
}

namespace detail { using FmodCall = Typed<signature("hyperfold.fmod@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto fmod(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::FmodCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void fmod(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::FmodCall::call(out, options, {}, x, y);
}

struct FractionalMatrixPowerAttributes { Index hermitian = 0; double t = 1.0; };
namespace detail { using FractionalMatrixPowerCall = Typed<signature("hyperfold.fractional_matrix_power@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto fractional_matrix_power(const A& a, const FractionalMatrixPowerAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::FractionalMatrixPowerCall::call(options, {{"hermitian", attributes.hermitian}, {"t", attributes.t}}, a);
}
template <class A, class... Out> requires Operands<A>
void fractional_matrix_power(const A& a, const Into<Out...>& out, const FractionalMatrixPowerAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::FractionalMatrixPowerCall::call(out, options, {{"hermitian", attributes.hermitian}, {"t", attributes.t}}, a);
}

namespace detail { using HypotCall = Typed<signature("hyperfold.hypot@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto hypot(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::HypotCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void hypot(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::HypotCall::call(out, options, {}, x, y);
}

namespace detail { using InnerCall = Typed<signature("hyperfold.inner@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto inner(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::InnerCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void inner(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::InnerCall::call(out, options, {}, x, y);
}

namespace detail { using InvCall = Typed<signature("hyperfold.inv@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto inv(const A& a, const FunctionOptions& options = {}) {
  return detail::InvCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void inv(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::InvCall::call(out, options, {}, a);
}

struct IsHermitianAttributes { double atol = -1.0; };
namespace detail { using IsHermitianCall = Typed<signature("hyperfold.is_hermitian@1", {HF_RULE_BOOL}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto is_hermitian(const A& a, const IsHermitianAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::IsHermitianCall::call(options, {{"atol", attributes.atol}}, a);
}
template <class A, class... Out> requires Operands<A>
void is_hermitian(const A& a, const Into<Out...>& out, const IsHermitianAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::IsHermitianCall::call(out, options, {{"atol", attributes.atol}}, a);
}

struct IsUnitaryAttributes { double atol = -1.0; };
namespace detail { using IsUnitaryCall = Typed<signature("hyperfold.is_unitary@1", {HF_RULE_BOOL}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto is_unitary(const A& a, const IsUnitaryAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::IsUnitaryCall::call(options, {{"atol", attributes.atol}}, a);
}
template <class A, class... Out> requires Operands<A>
void is_unitary(const A& a, const Into<Out...>& out, const IsUnitaryAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::IsUnitaryCall::call(out, options, {{"atol", attributes.atol}}, a);
}

namespace detail { using KronCall = Typed<signature("hyperfold.kron@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never)>; }
template <class A, class B> requires Operands<A, B>
auto kron(const A& a, const B& b, const FunctionOptions& options = {}) {
  return detail::KronCall::call(options, {}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void kron(const A& a, const B& b, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::KronCall::call(out, options, {}, a, b);
}

namespace detail { using LessCall = Typed<signature("hyperfold.less@1", {HF_RULE_BOOL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto less(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::LessCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void less(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LessCall::call(out, options, {}, x, y);
}

namespace detail { using LessEqualCall = Typed<signature("hyperfold.less_equal@1", {HF_RULE_BOOL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto less_equal(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::LessEqualCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void less_equal(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LessEqualCall::call(out, options, {}, x, y);
}

namespace detail { using LogCall = Typed<signature("hyperfold.log@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto log(const X& x, const FunctionOptions& options = {}) {
  return detail::LogCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void log(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LogCall::call(out, options, {}, x);
}

namespace detail { using Log10Call = Typed<signature("hyperfold.log10@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto log10(const X& x, const FunctionOptions& options = {}) {
  return detail::Log10Call::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void log10(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::Log10Call::call(out, options, {}, x);
}

namespace detail { using Log1PCall = Typed<signature("hyperfold.log1p@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto log1p(const X& x, const FunctionOptions& options = {}) {
  return detail::Log1PCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void log1p(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::Log1PCall::call(out, options, {}, x);
}

namespace detail { using Log2Call = Typed<signature("hyperfold.log2@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto log2(const X& x, const FunctionOptions& options = {}) {
  return detail::Log2Call::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void log2(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::Log2Call::call(out, options, {}, x);
}

namespace detail { using LogdetCall = Typed<signature("hyperfold.logdet@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto logdet(const A& a, const FunctionOptions& options = {}) {
  return detail::LogdetCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void logdet(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LogdetCall::call(out, options, {}, a);
}

namespace detail { using LogdetPositiveDefiniteCall = Typed<signature("hyperfold.logdet_positive_definite@1", {HF_RULE_REAL}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto logdet_positive_definite(const A& a, const FunctionOptions& options = {}) {
  return detail::LogdetPositiveDefiniteCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void logdet_positive_definite(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LogdetPositiveDefiniteCall::call(out, options, {}, a);
}

struct LogmAttributes { Index hermitian = 0; };
namespace detail { using LogmCall = Typed<signature("hyperfold.logm@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto logm(const A& a, const LogmAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::LogmCall::call(options, {{"hermitian", attributes.hermitian}}, a);
}
template <class A, class... Out> requires Operands<A>
void logm(const A& a, const Into<Out...>& out, const LogmAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::LogmCall::call(out, options, {{"hermitian", attributes.hermitian}}, a);
}

struct LstsqAttributes { double rcond = -1.0; Index original_rows = 0; };
namespace detail { using LstsqCall = Typed<signature("hyperfold.lstsq@1", {HF_RULE_COMMON, HF_RULE_REAL, HF_RULE_INT64, HF_RULE_REAL}, false, AsVector::Never, AsVector::Alone)>; }
/// Returns x, residuals, rank, s.
template <class A, class B> requires Operands<A, B>
auto lstsq(const A& a, const B& b, const LstsqAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::LstsqCall::call(options, {{"rcond", attributes.rcond}, {"original_rows", attributes.original_rows}}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void lstsq(const A& a, const B& b, const Into<Out...>& out, const LstsqAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::LstsqCall::call(out, options, {{"rcond", attributes.rcond}, {"original_rows", attributes.original_rows}}, a, b);
}

struct LuFactorAttributes { Index allow_singular = 0; };
namespace detail { using LuFactorCall = Typed<signature("hyperfold.lu_factor@1", {HF_RULE_COMMON, HF_RULE_INT64, HF_RULE_INT64}, true, AsVector::Never)>; }
/// Returns factors, pivots, swaps.
template <class A> requires Operands<A>
auto lu_factor(const A& a, const LuFactorAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::LuFactorCall::call(options, {{"allow_singular", attributes.allow_singular}}, a);
}
template <class A, class... Out> requires Operands<A>
void lu_factor(const A& a, const Into<Out...>& out, const LuFactorAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::LuFactorCall::call(out, options, {{"allow_singular", attributes.allow_singular}}, a);
}

namespace detail { using LuInvCall = Typed<signature("hyperfold.lu_inv@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class T>
auto lu_inv(const LUFactors<T>& lu, const FunctionOptions& options = {}) {
  return detail::LuInvCall::call(options, {}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu));
}
template <class T, class... Out>
void lu_inv(const LUFactors<T>& lu, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LuInvCall::call(out, options, {}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu));
}

namespace detail { using LuLogdetCall = Typed<signature("hyperfold.lu_logdet@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class T>
auto lu_logdet(const LUFactors<T>& lu, const FunctionOptions& options = {}) {
  return detail::LuLogdetCall::call(options, {}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu));
}
template <class T, class... Out>
void lu_logdet(const LUFactors<T>& lu, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LuLogdetCall::call(out, options, {}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu));
}

namespace detail { using LuRcondCall = Typed<signature("hyperfold.lu_rcond@1", {HF_RULE_REAL}, false, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class T>
auto lu_rcond(const LUFactors<T>& lu, const FunctionOptions& options = {}) {
  return detail::LuRcondCall::call(options, {}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu));
}
template <class T, class... Out>
void lu_rcond(const LUFactors<T>& lu, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::LuRcondCall::call(out, options, {}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu));
}

struct LuSolveAttributes { Index trans = 0; };
namespace detail { using LuSolveCall = Typed<signature("hyperfold.lu_solve@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never, AsVector::Alone)>; }
template <class T, class B>
auto lu_solve(const LUFactors<T>& lu, const B& b, const LuSolveAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::LuSolveCall::call(options, {{"trans", attributes.trans}}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu), b);
}
template <class T, class B, class... Out>
void lu_solve(const LUFactors<T>& lu, const B& b, const Into<Out...>& out, const LuSolveAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::LuSolveCall::call(out, options, {{"trans", attributes.trans}}, std::get<0>(lu), std::get<1>(lu), std::get<2>(lu), b);
}

namespace detail { using MatmulCall = Typed<signature("hyperfold.matmul@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Alone)>; }
template <class A, class B> requires Operands<A, B>
auto matmul(const A& a, const B& b, const FunctionOptions& options = {}) {
  return detail::MatmulCall::call(options, {}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void matmul(const A& a, const B& b, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::MatmulCall::call(out, options, {}, a, b);
}

struct MatrixPowerAttributes { Index exponent = 1; };
namespace detail { using MatrixPowerCall = Typed<signature("hyperfold.matrix_power@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto matrix_power(const A& a, const MatrixPowerAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::MatrixPowerCall::call(options, {{"exponent", attributes.exponent}}, a);
}
template <class A, class... Out> requires Operands<A>
void matrix_power(const A& a, const Into<Out...>& out, const MatrixPowerAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::MatrixPowerCall::call(out, options, {{"exponent", attributes.exponent}}, a);
}

struct MatrixRankAttributes { double rcond = -1.0; Index absolute = 0; Index hermitian = 0; };
namespace detail { using MatrixRankCall = Typed<signature("hyperfold.matrix_rank@1", {HF_RULE_INT64}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto matrix_rank(const A& a, const MatrixRankAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::MatrixRankCall::call(options, {{"rcond", attributes.rcond}, {"absolute", attributes.absolute}, {"hermitian", attributes.hermitian}}, a);
}
template <class A, class... Out> requires Operands<A>
void matrix_rank(const A& a, const Into<Out...>& out, const MatrixRankAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::MatrixRankCall::call(out, options, {{"rcond", attributes.rcond}, {"absolute", attributes.absolute}, {"hermitian", attributes.hermitian}}, a);
}

struct MatrixRankEachAttributes { Index absolute = 0; Index hermitian = 0; };
namespace detail { using MatrixRankEachCall = Typed<signature("hyperfold.matrix_rank_each@1", {HF_RULE_INT64}, false, AsVector::Never, AsVector::Always)>; }
template <class A, class Rcond> requires Operands<A, Rcond>
auto matrix_rank_each(const A& a, const Rcond& rcond, const MatrixRankEachAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::MatrixRankEachCall::call(options, {{"absolute", attributes.absolute}, {"hermitian", attributes.hermitian}}, a, rcond);
}
template <class A, class Rcond, class... Out> requires Operands<A, Rcond>
void matrix_rank_each(const A& a, const Rcond& rcond, const Into<Out...>& out, const MatrixRankEachAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::MatrixRankEachCall::call(out, options, {{"absolute", attributes.absolute}, {"hermitian", attributes.hermitian}}, a, rcond);
}

namespace detail { using MatvecCall = Typed<signature("hyperfold.matvec@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Always)>; }
template <class A, class X> requires Operands<A, X>
auto matvec(const A& a, const X& x, const FunctionOptions& options = {}) {
  return detail::MatvecCall::call(options, {}, a, x);
}
template <class A, class X, class... Out> requires Operands<A, X>
void matvec(const A& a, const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::MatvecCall::call(out, options, {}, a, x);
}

namespace detail { using MaximumCall = Typed<signature("hyperfold.maximum@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto maximum(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::MaximumCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void maximum(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::MaximumCall::call(out, options, {}, x, y);
}

namespace detail { using MinimumCall = Typed<signature("hyperfold.minimum@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto minimum(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::MinimumCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void minimum(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::MinimumCall::call(out, options, {}, x, y);
}

struct MixedNormAttributes { double inner = 2.0; double outer = 2.0; };
namespace detail { using MixedNormCall = Typed<signature("hyperfold.mixed_norm@1", {HF_RULE_REAL}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto mixed_norm(const A& a, const MixedNormAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::MixedNormCall::call(options, {{"inner", attributes.inner}, {"outer", attributes.outer}}, a);
}
template <class A, class... Out> requires Operands<A>
void mixed_norm(const A& a, const Into<Out...>& out, const MixedNormAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::MixedNormCall::call(out, options, {{"inner", attributes.inner}, {"outer", attributes.outer}}, a);
}

namespace detail { using MultiplyCall = Typed<signature("hyperfold.multiply@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto multiply(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::MultiplyCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void multiply(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::MultiplyCall::call(out, options, {}, x, y);
}

struct NearestPsdAttributes { double floor = 0.0; };
namespace detail { using NearestPsdCall = Typed<signature("hyperfold.nearest_psd@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto nearest_psd(const A& a, const NearestPsdAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::NearestPsdCall::call(options, {{"floor", attributes.floor}}, a);
}
template <class A, class... Out> requires Operands<A>
void nearest_psd(const A& a, const Into<Out...>& out, const NearestPsdAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::NearestPsdCall::call(out, options, {{"floor", attributes.floor}}, a);
}

namespace detail { using NearestRotationCall = Typed<signature("hyperfold.nearest_rotation@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto nearest_rotation(const A& a, const FunctionOptions& options = {}) {
  return detail::NearestRotationCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void nearest_rotation(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::NearestRotationCall::call(out, options, {}, a);
}

struct NormAttributes { double ord = 2.0; Index dtype = 0; };
namespace detail { using NormCall = Typed<signature("hyperfold.norm@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto norm(const X& x, const NormAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::NormCall::call(options, {{"ord", attributes.ord}, {"dtype", attributes.dtype}}, x);
}
template <class X, class... Out> requires Operands<X>
void norm(const X& x, const Into<Out...>& out, const NormAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::NormCall::call(out, options, {{"ord", attributes.ord}, {"dtype", attributes.dtype}}, x);
}

namespace detail { using OuterCall = Typed<signature("hyperfold.outer@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto outer(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::OuterCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void outer(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::OuterCall::call(out, options, {}, x, y);
}

struct PartialTraceAttributes { std::vector<Index> dims{}; std::vector<Index> keep{}; };
namespace detail { using PartialTraceCall = Typed<signature("hyperfold.partial_trace@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class State> requires Operands<State>
auto partial_trace(const State& state, const PartialTraceAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::PartialTraceCall::call(options, {{"dims", attributes.dims}, {"keep", attributes.keep}}, state);
}
template <class State, class... Out> requires Operands<State>
void partial_trace(const State& state, const Into<Out...>& out, const PartialTraceAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::PartialTraceCall::call(out, options, {{"dims", attributes.dims}, {"keep", attributes.keep}}, state);
}

struct PartialTraceKetAttributes { std::vector<Index> dims{}; std::vector<Index> keep{}; };
namespace detail { using PartialTraceKetCall = Typed<signature("hyperfold.partial_trace_ket@1", {HF_RULE_COMMON}, false, AsVector::Always)>; }
template <class State> requires Operands<State>
auto partial_trace_ket(const State& state, const PartialTraceKetAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::PartialTraceKetCall::call(options, {{"dims", attributes.dims}, {"keep", attributes.keep}}, state);
}
template <class State, class... Out> requires Operands<State>
void partial_trace_ket(const State& state, const Into<Out...>& out, const PartialTraceKetAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::PartialTraceKetCall::call(out, options, {{"dims", attributes.dims}, {"keep", attributes.keep}}, state);
}

struct PartialTransposeAttributes { std::vector<Index> dims{}; std::vector<Index> systems{}; };
namespace detail { using PartialTransposeCall = Typed<signature("hyperfold.partial_transpose@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class Rho> requires Operands<Rho>
auto partial_transpose(const Rho& rho, const PartialTransposeAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::PartialTransposeCall::call(options, {{"dims", attributes.dims}, {"systems", attributes.systems}}, rho);
}
template <class Rho, class... Out> requires Operands<Rho>
void partial_transpose(const Rho& rho, const Into<Out...>& out, const PartialTransposeAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::PartialTransposeCall::call(out, options, {{"dims", attributes.dims}, {"systems", attributes.systems}}, rho);
}

struct PinvAttributes { double rcond = -1.0; Index hermitian = 0; };
namespace detail { using PinvCall = Typed<signature("hyperfold.pinv@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto pinv(const A& a, const PinvAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::PinvCall::call(options, {{"rcond", attributes.rcond}, {"hermitian", attributes.hermitian}}, a);
}
template <class A, class... Out> requires Operands<A>
void pinv(const A& a, const Into<Out...>& out, const PinvAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::PinvCall::call(out, options, {{"rcond", attributes.rcond}, {"hermitian", attributes.hermitian}}, a);
}

struct PinvEachAttributes { Index hermitian = 0; };
namespace detail { using PinvEachCall = Typed<signature("hyperfold.pinv_each@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Always)>; }
template <class A, class Rcond> requires Operands<A, Rcond>
auto pinv_each(const A& a, const Rcond& rcond, const PinvEachAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::PinvEachCall::call(options, {{"hermitian", attributes.hermitian}}, a, rcond);
}
template <class A, class Rcond, class... Out> requires Operands<A, Rcond>
void pinv_each(const A& a, const Rcond& rcond, const Into<Out...>& out, const PinvEachAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::PinvEachCall::call(out, options, {{"hermitian", attributes.hermitian}}, a, rcond);
}

struct PolarAttributes { Index left = 0; };
namespace detail { using PolarCall = Typed<signature("hyperfold.polar@1", {HF_RULE_COMMON, HF_RULE_COMMON}, false, AsVector::Never)>; }
/// Returns u, p.
template <class A> requires Operands<A>
auto polar(const A& a, const PolarAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::PolarCall::call(options, {{"left", attributes.left}}, a);
}
template <class A, class... Out> requires Operands<A>
void polar(const A& a, const Into<Out...>& out, const PolarAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::PolarCall::call(out, options, {{"left", attributes.left}}, a);
}

namespace detail { using PowerCall = Typed<signature("hyperfold.power@1", {HF_RULE_REAL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto power(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::PowerCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void power(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::PowerCall::call(out, options, {}, x, y);
}

namespace detail { using PrincipalEigenvectorCall = Typed<signature("hyperfold.principal_eigenvector@1", {HF_RULE_COMPLEX}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto principal_eigenvector(const A& a, const FunctionOptions& options = {}) {
  return detail::PrincipalEigenvectorCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void principal_eigenvector(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::PrincipalEigenvectorCall::call(out, options, {}, a);
}

struct QrAttributes { Index complete = 0; };
namespace detail { using QrCall = Typed<signature("hyperfold.qr@1", {HF_RULE_COMMON, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns Q, R.
template <class A> requires Operands<A>
auto qr(const A& a, const QrAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::QrCall::call(options, {{"complete", attributes.complete}}, a);
}
template <class A, class... Out> requires Operands<A>
void qr(const A& a, const Into<Out...>& out, const QrAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::QrCall::call(out, options, {{"complete", attributes.complete}}, a);
}

struct QrPivotedAttributes { Index complete = 0; };
namespace detail { using QrPivotedCall = Typed<signature("hyperfold.qr_pivoted@1", {HF_RULE_COMMON, HF_RULE_COMMON, HF_RULE_INT64}, true, AsVector::Never)>; }
/// Returns Q, R, P.
template <class A> requires Operands<A>
auto qr_pivoted(const A& a, const QrPivotedAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::QrPivotedCall::call(options, {{"complete", attributes.complete}}, a);
}
template <class A, class... Out> requires Operands<A>
void qr_pivoted(const A& a, const Into<Out...>& out, const QrPivotedAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::QrPivotedCall::call(out, options, {{"complete", attributes.complete}}, a);
}

namespace detail { using QrRCall = Typed<signature("hyperfold.qr_r@1", {HF_RULE_COMMON}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto qr_r(const A& a, const FunctionOptions& options = {}) {
  return detail::QrRCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void qr_r(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::QrRCall::call(out, options, {}, a);
}

namespace detail { using QrRPivotedCall = Typed<signature("hyperfold.qr_r_pivoted@1", {HF_RULE_COMMON, HF_RULE_INT64}, true, AsVector::Never)>; }
/// Returns R, P.
template <class A> requires Operands<A>
auto qr_r_pivoted(const A& a, const FunctionOptions& options = {}) {
  return detail::QrRPivotedCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void qr_r_pivoted(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::QrRPivotedCall::call(out, options, {}, a);
}

namespace detail { using QrRawCall = Typed<signature("hyperfold.qr_raw@1", {HF_RULE_COMMON, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns h, tau.
template <class A> requires Operands<A>
auto qr_raw(const A& a, const FunctionOptions& options = {}) {
  return detail::QrRawCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void qr_raw(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::QrRawCall::call(out, options, {}, a);
}

namespace detail { using RintCall = Typed<signature("hyperfold.rint@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto rint(const X& x, const FunctionOptions& options = {}) {
  return detail::RintCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void rint(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::RintCall::call(out, options, {}, x);
}

namespace detail { using SandwichCall = Typed<signature("hyperfold.sandwich@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never)>; }
template <class A, class B> requires Operands<A, B>
auto sandwich(const A& a, const B& b, const FunctionOptions& options = {}) {
  return detail::SandwichCall::call(options, {}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void sandwich(const A& a, const B& b, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SandwichCall::call(out, options, {}, a, b);
}

namespace detail { using SandwichAddCall = Typed<signature("hyperfold.sandwich_add@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class A, class B, class C> requires Operands<A, B, C>
auto sandwich_add(const A& a, const B& b, const C& c, const FunctionOptions& options = {}) {
  return detail::SandwichAddCall::call(options, {}, a, b, c);
}
template <class A, class B, class C, class... Out> requires Operands<A, B, C>
void sandwich_add(const A& a, const B& b, const C& c, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SandwichAddCall::call(out, options, {}, a, b, c);
}

namespace detail { using ScaleCall = Typed<signature("hyperfold.scale@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Alpha> requires Operands<X, Alpha>
auto scale(const X& x, const Alpha& alpha, const FunctionOptions& options = {}) {
  return detail::ScaleCall::call(options, {}, x, alpha);
}
template <class X, class Alpha, class... Out> requires Operands<X, Alpha>
void scale(const X& x, const Alpha& alpha, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::ScaleCall::call(out, options, {}, x, alpha);
}

struct SchattenNormAttributes { double ord = std::numeric_limits<double>::infinity(); };
namespace detail { using SchattenNormCall = Typed<signature("hyperfold.schatten_norm@1", {HF_RULE_REAL}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto schatten_norm(const A& a, const SchattenNormAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::SchattenNormCall::call(options, {{"ord", attributes.ord}}, a);
}
template <class A, class... Out> requires Operands<A>
void schatten_norm(const A& a, const Into<Out...>& out, const SchattenNormAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::SchattenNormCall::call(out, options, {{"ord", attributes.ord}}, a);
}

namespace detail { using SchurCall = Typed<signature("hyperfold.schur@1", {HF_RULE_COMMON, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns T, Z.
template <class A> requires Operands<A>
auto schur(const A& a, const FunctionOptions& options = {}) {
  return detail::SchurCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void schur(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SchurCall::call(out, options, {}, a);
}

namespace detail { using SchurComplexCall = Typed<signature("hyperfold.schur_complex@1", {HF_RULE_COMPLEX, HF_RULE_COMPLEX}, true, AsVector::Never)>; }
/// Returns T, Z.
template <class A> requires Operands<A>
auto schur_complex(const A& a, const FunctionOptions& options = {}) {
  return detail::SchurComplexCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void schur_complex(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SchurComplexCall::call(out, options, {}, a);
}

namespace detail { using SinCall = Typed<signature("hyperfold.sin@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto sin(const X& x, const FunctionOptions& options = {}) {
  return detail::SinCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void sin(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SinCall::call(out, options, {}, x);
}

namespace detail { using SinhCall = Typed<signature("hyperfold.sinh@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto sinh(const X& x, const FunctionOptions& options = {}) {
  return detail::SinhCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void sinh(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SinhCall::call(out, options, {}, x);
}

namespace detail { using SlogdetCall = Typed<signature("hyperfold.slogdet@1", {HF_RULE_COMMON, HF_RULE_REAL}, false, AsVector::Never)>; }
/// Returns sign, logabsdet.
template <class A> requires Operands<A>
auto slogdet(const A& a, const FunctionOptions& options = {}) {
  return detail::SlogdetCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void slogdet(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SlogdetCall::call(out, options, {}, a);
}

namespace detail { using SolveCall = Typed<signature("hyperfold.solve@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Alone)>; }
template <class A, class B> requires Operands<A, B>
auto solve(const A& a, const B& b, const FunctionOptions& options = {}) {
  return detail::SolveCall::call(options, {}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void solve(const A& a, const B& b, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveCall::call(out, options, {}, a, b);
}

namespace detail { using SolveContinuousAreCall = Typed<signature("hyperfold.solve_continuous_are@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class A, class B, class Q, class R> requires Operands<A, B, Q, R>
auto solve_continuous_are(const A& a, const B& b, const Q& q, const R& r, const FunctionOptions& options = {}) {
  return detail::SolveContinuousAreCall::call(options, {}, a, b, q, r);
}
template <class A, class B, class Q, class R, class... Out> requires Operands<A, B, Q, R>
void solve_continuous_are(const A& a, const B& b, const Q& q, const R& r, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveContinuousAreCall::call(out, options, {}, a, b, q, r);
}

namespace detail { using SolveContinuousLyapunovCall = Typed<signature("hyperfold.solve_continuous_lyapunov@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never)>; }
template <class A, class Q> requires Operands<A, Q>
auto solve_continuous_lyapunov(const A& a, const Q& q, const FunctionOptions& options = {}) {
  return detail::SolveContinuousLyapunovCall::call(options, {}, a, q);
}
template <class A, class Q, class... Out> requires Operands<A, Q>
void solve_continuous_lyapunov(const A& a, const Q& q, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveContinuousLyapunovCall::call(out, options, {}, a, q);
}

namespace detail { using SolveDiscreteAreCall = Typed<signature("hyperfold.solve_discrete_are@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class A, class B, class Q, class R> requires Operands<A, B, Q, R>
auto solve_discrete_are(const A& a, const B& b, const Q& q, const R& r, const FunctionOptions& options = {}) {
  return detail::SolveDiscreteAreCall::call(options, {}, a, b, q, r);
}
template <class A, class B, class Q, class R, class... Out> requires Operands<A, B, Q, R>
void solve_discrete_are(const A& a, const B& b, const Q& q, const R& r, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveDiscreteAreCall::call(out, options, {}, a, b, q, r);
}

namespace detail { using SolveDiscreteLyapunovCall = Typed<signature("hyperfold.solve_discrete_lyapunov@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never)>; }
template <class A, class Q> requires Operands<A, Q>
auto solve_discrete_lyapunov(const A& a, const Q& q, const FunctionOptions& options = {}) {
  return detail::SolveDiscreteLyapunovCall::call(options, {}, a, q);
}
template <class A, class Q, class... Out> requires Operands<A, Q>
void solve_discrete_lyapunov(const A& a, const Q& q, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveDiscreteLyapunovCall::call(out, options, {}, a, q);
}

namespace detail { using SolveSylvesterCall = Typed<signature("hyperfold.solve_sylvester@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Never, AsVector::Never)>; }
template <class A, class B, class Q> requires Operands<A, B, Q>
auto solve_sylvester(const A& a, const B& b, const Q& q, const FunctionOptions& options = {}) {
  return detail::SolveSylvesterCall::call(options, {}, a, b, q);
}
template <class A, class B, class Q, class... Out> requires Operands<A, B, Q>
void solve_sylvester(const A& a, const B& b, const Q& q, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveSylvesterCall::call(out, options, {}, a, b, q);
}

struct SolveTriangularAttributes { Index trans = 0; Index lower = 0; Index unit_diagonal = 0; };
namespace detail { using SolveTriangularCall = Typed<signature("hyperfold.solve_triangular@1", {HF_RULE_COMMON}, false, AsVector::Never, AsVector::Alone)>; }
template <class A, class B> requires Operands<A, B>
auto solve_triangular(const A& a, const B& b, const SolveTriangularAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::SolveTriangularCall::call(options, {{"trans", attributes.trans}, {"lower", attributes.lower}, {"unit_diagonal", attributes.unit_diagonal}}, a, b);
}
template <class A, class B, class... Out> requires Operands<A, B>
void solve_triangular(const A& a, const B& b, const Into<Out...>& out, const SolveTriangularAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::SolveTriangularCall::call(out, options, {{"trans", attributes.trans}, {"lower", attributes.lower}, {"unit_diagonal", attributes.unit_diagonal}}, a, b);
}

namespace detail { using SolveTridiagonalCall = Typed<signature("hyperfold.solve_tridiagonal@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always, AsVector::Always, AsVector::Alone)>; }
template <class Lower, class Diagonal, class Upper, class B> requires Operands<Lower, Diagonal, Upper, B>
auto solve_tridiagonal(const Lower& lower, const Diagonal& diagonal, const Upper& upper, const B& b, const FunctionOptions& options = {}) {
  return detail::SolveTridiagonalCall::call(options, {}, lower, diagonal, upper, b);
}
template <class Lower, class Diagonal, class Upper, class B, class... Out> requires Operands<Lower, Diagonal, Upper, B>
void solve_tridiagonal(const Lower& lower, const Diagonal& diagonal, const Upper& upper, const B& b, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SolveTridiagonalCall::call(out, options, {}, lower, diagonal, upper, b);
}

namespace detail { using SqrtCall = Typed<signature("hyperfold.sqrt@1", {HF_RULE_COMMON}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto sqrt(const X& x, const FunctionOptions& options = {}) {
  return detail::SqrtCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void sqrt(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SqrtCall::call(out, options, {}, x);
}

struct SqrtmAttributes { Index hermitian = 0; };
namespace detail { using SqrtmCall = Typed<signature("hyperfold.sqrtm@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto sqrtm(const A& a, const SqrtmAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::SqrtmCall::call(options, {{"hermitian", attributes.hermitian}}, a);
}
template <class A, class... Out> requires Operands<A>
void sqrtm(const A& a, const Into<Out...>& out, const SqrtmAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::SqrtmCall::call(out, options, {{"hermitian", attributes.hermitian}}, a);
}

namespace detail { using SubtractCall = Typed<signature("hyperfold.subtract@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto subtract(const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::SubtractCall::call(options, {}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void subtract(const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SubtractCall::call(out, options, {}, x, y);
}

struct SumAttributes { Index dtype = 0; };
namespace detail { using SumCall = Typed<signature("hyperfold.sum@1", {HF_RULE_COMMON}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto sum(const X& x, const SumAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::SumCall::call(options, {{"dtype", attributes.dtype}}, x);
}
template <class X, class... Out> requires Operands<X>
void sum(const X& x, const Into<Out...>& out, const SumAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::SumCall::call(out, options, {{"dtype", attributes.dtype}}, x);
}

struct SvdAttributes { Index full_matrices = 1; };
namespace detail { using SvdCall = Typed<signature("hyperfold.svd@1", {HF_RULE_COMMON, HF_RULE_REAL, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns U, S, Vh.
template <class A> requires Operands<A>
auto svd(const A& a, const SvdAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::SvdCall::call(options, {{"full_matrices", attributes.full_matrices}}, a);
}
template <class A, class... Out> requires Operands<A>
void svd(const A& a, const Into<Out...>& out, const SvdAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::SvdCall::call(out, options, {{"full_matrices", attributes.full_matrices}}, a);
}

namespace detail { using SvdHermitianCall = Typed<signature("hyperfold.svd_hermitian@1", {HF_RULE_COMMON, HF_RULE_REAL, HF_RULE_COMMON}, true, AsVector::Never)>; }
/// Returns U, S, Vh.
template <class A> requires Operands<A>
auto svd_hermitian(const A& a, const FunctionOptions& options = {}) {
  return detail::SvdHermitianCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void svd_hermitian(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SvdHermitianCall::call(out, options, {}, a);
}

namespace detail { using SvdvalsCall = Typed<signature("hyperfold.svdvals@1", {HF_RULE_REAL}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto svdvals(const A& a, const FunctionOptions& options = {}) {
  return detail::SvdvalsCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void svdvals(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SvdvalsCall::call(out, options, {}, a);
}

namespace detail { using SvdvalsHermitianCall = Typed<signature("hyperfold.svdvals_hermitian@1", {HF_RULE_REAL}, true, AsVector::Never)>; }
template <class A> requires Operands<A>
auto svdvals_hermitian(const A& a, const FunctionOptions& options = {}) {
  return detail::SvdvalsHermitianCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void svdvals_hermitian(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::SvdvalsHermitianCall::call(out, options, {}, a);
}

namespace detail { using TanCall = Typed<signature("hyperfold.tan@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto tan(const X& x, const FunctionOptions& options = {}) {
  return detail::TanCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void tan(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::TanCall::call(out, options, {}, x);
}

namespace detail { using TanhCall = Typed<signature("hyperfold.tanh@1", {HF_RULE_REAL}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto tanh(const X& x, const FunctionOptions& options = {}) {
  return detail::TanhCall::call(options, {}, x);
}
template <class X, class... Out> requires Operands<X>
void tanh(const X& x, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::TanhCall::call(out, options, {}, x);
}

struct TraceAttributes { Index offset = 0; };
namespace detail { using TraceCall = Typed<signature("hyperfold.trace@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto trace(const A& a, const TraceAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::TraceCall::call(options, {{"offset", attributes.offset}}, a);
}
template <class A, class... Out> requires Operands<A>
void trace(const A& a, const Into<Out...>& out, const TraceAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::TraceCall::call(out, options, {{"offset", attributes.offset}}, a);
}

namespace detail { using TransposeCall = Typed<signature("hyperfold.transpose@1", {HF_RULE_COMMON}, false, AsVector::Never)>; }
template <class A> requires Operands<A>
auto transpose(const A& a, const FunctionOptions& options = {}) {
  return detail::TransposeCall::call(options, {}, a);
}
template <class A, class... Out> requires Operands<A>
void transpose(const A& a, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::TransposeCall::call(out, options, {}, a);
}

struct VectorEqualAttributes { double rtol = 1e-05; double atol = 1e-08; };
namespace detail { using VectorEqualCall = Typed<signature("hyperfold.vector_equal@1", {HF_RULE_BOOL}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto vector_equal(const X& x, const Y& y, const VectorEqualAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::VectorEqualCall::call(options, {{"rtol", attributes.rtol}, {"atol", attributes.atol}}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void vector_equal(const X& x, const Y& y, const Into<Out...>& out, const VectorEqualAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::VectorEqualCall::call(out, options, {{"rtol", attributes.rtol}, {"atol", attributes.atol}}, x, y);
}

namespace detail { using WhereCall = Typed<signature("hyperfold.where@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always, AsVector::Always)>; }
template <class Condition, class X, class Y> requires Operands<Condition, X, Y>
auto where(const Condition& condition, const X& x, const Y& y, const FunctionOptions& options = {}) {
  return detail::WhereCall::call(options, {}, condition, x, y);
}
template <class Condition, class X, class Y, class... Out> requires Operands<Condition, X, Y>
void where(const Condition& condition, const X& x, const Y& y, const Into<Out...>& out, const FunctionOptions& options = {}) {
  detail::WhereCall::call(out, options, {}, condition, x, y);
}

}  // namespace hyperfold

namespace hyperfold::clifford {

namespace detail { using namespace hyperfold::detail; }

struct BivectorExpAttributes { Index p = 0; Index q = 0; Index r = 0; Index input_canonical = 0; std::vector<Index> output_grades{}; Index output_canonical = 0; };
namespace detail { using BivectorExpCall = Typed<signature("clifford.bivector_exp@1", {HF_RULE_COMMON}, false, AsVector::Always)>; }
template <class B> requires Operands<B>
auto bivector_exp(const B& b, const BivectorExpAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::BivectorExpCall::call(options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, b);
}
template <class B, class... Out> requires Operands<B>
void bivector_exp(const B& b, const Into<Out...>& out, const BivectorExpAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::BivectorExpCall::call(out, options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, b);
}

struct BivectorExpGradientAttributes { Index p = 0; Index q = 0; Index r = 0; Index input_canonical = 0; std::vector<Index> output_grades{}; Index output_canonical = 0; };
namespace detail { using BivectorExpGradientCall = Typed<signature("clifford.bivector_exp_gradient@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class B, class G> requires Operands<B, G>
auto bivector_exp_gradient(const B& b, const G& g, const BivectorExpGradientAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::BivectorExpGradientCall::call(options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, b, g);
}
template <class B, class G, class... Out> requires Operands<B, G>
void bivector_exp_gradient(const B& b, const G& g, const Into<Out...>& out, const BivectorExpGradientAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::BivectorExpGradientCall::call(out, options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, b, g);
}

struct ProductAttributes { Index p = 0; Index q = 0; Index r = 0; Index kind = 0; std::vector<Index> left_grades{}; Index left_canonical = 0; std::vector<Index> right_grades{}; Index right_canonical = 0; std::vector<Index> output_grades{}; Index output_canonical = 0; Index solve_for = 0; };
namespace detail { using ProductCall = Typed<signature("clifford.product@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class X, class Y> requires Operands<X, Y>
auto product(const X& x, const Y& y, const ProductAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::ProductCall::call(options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"kind", attributes.kind}, {"left_grades", attributes.left_grades}, {"left_canonical", attributes.left_canonical}, {"right_grades", attributes.right_grades}, {"right_canonical", attributes.right_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}, {"solve_for", attributes.solve_for}}, x, y);
}
template <class X, class Y, class... Out> requires Operands<X, Y>
void product(const X& x, const Y& y, const Into<Out...>& out, const ProductAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::ProductCall::call(out, options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"kind", attributes.kind}, {"left_grades", attributes.left_grades}, {"left_canonical", attributes.left_canonical}, {"right_grades", attributes.right_grades}, {"right_canonical", attributes.right_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}, {"solve_for", attributes.solve_for}}, x, y);
}

struct SandwichAttributes { Index p = 0; Index q = 0; Index r = 0; std::vector<Index> versor_grades{}; Index versor_canonical = 0; std::vector<Index> input_grades{}; Index input_canonical = 0; std::vector<Index> output_grades{}; Index output_canonical = 0; };
namespace detail { using SandwichCall = Typed<signature("clifford.sandwich@1", {HF_RULE_COMMON}, false, AsVector::Always, AsVector::Always)>; }
template <class Versor, class X> requires Operands<Versor, X>
auto sandwich(const Versor& versor, const X& x, const SandwichAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::SandwichCall::call(options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"versor_grades", attributes.versor_grades}, {"versor_canonical", attributes.versor_canonical}, {"input_grades", attributes.input_grades}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, versor, x);
}
template <class Versor, class X, class... Out> requires Operands<Versor, X>
void sandwich(const Versor& versor, const X& x, const Into<Out...>& out, const SandwichAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::SandwichCall::call(out, options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"versor_grades", attributes.versor_grades}, {"versor_canonical", attributes.versor_canonical}, {"input_grades", attributes.input_grades}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, versor, x);
}

struct UnaryAttributes { Index p = 0; Index q = 0; Index r = 0; Index kind = 0; std::vector<Index> input_grades{}; Index input_canonical = 0; std::vector<Index> output_grades{}; Index output_canonical = 0; };
namespace detail { using UnaryCall = Typed<signature("clifford.unary@1", {HF_RULE_COMMON}, false, AsVector::Always)>; }
template <class X> requires Operands<X>
auto unary(const X& x, const UnaryAttributes& attributes = {}, const FunctionOptions& options = {}) {
  return detail::UnaryCall::call(options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"kind", attributes.kind}, {"input_grades", attributes.input_grades}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, x);
}
template <class X, class... Out> requires Operands<X>
void unary(const X& x, const Into<Out...>& out, const UnaryAttributes& attributes = {}, const FunctionOptions& options = {}) {
  detail::UnaryCall::call(out, options, {{"p", attributes.p}, {"q", attributes.q}, {"r", attributes.r}, {"kind", attributes.kind}, {"input_grades", attributes.input_grades}, {"input_canonical", attributes.input_canonical}, {"output_grades", attributes.output_grades}, {"output_canonical", attributes.output_canonical}}, x);
}

}  // namespace hyperfold::clifford
