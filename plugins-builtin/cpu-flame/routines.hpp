// The Fortran-style entry points of BLIS and libflame, callable by element type. Every argument is
// a pointer, so a name and a count declare each, and libflame's very large header is not needed.
#pragma once

#include <hyperfold/plugin.hpp>

namespace flame {

using namespace hyperfold::sdk;

/// Both libraries count in 32 bits.
using Int = std::int32_t;

template <std::size_t>
using Pointer = const void*;
template <std::size_t... I>
auto entry_type(std::index_sequence<I...>) -> void (*)(Pointer<I>...);
template <std::size_t Count>
using Entry = std::remove_pointer_t<decltype(entry_type(std::make_index_sequence<Count>{}))>;

/// One routine, with Count arguments, in its four precisions.
template <std::size_t Count>
struct Routine {
  Entry<Count>* by_dtype[4];

  /// Pointers are passed as they are, and integers, letters and numbers by reference.
  template <class T, class... Arguments>
  void call(Arguments... arguments) const {
    call_with<T>(narrowed(arguments)...);
  }

 private:
  template <class Argument>
  static auto narrowed(Argument argument) {
    if constexpr (std::is_same_v<Argument, Index>) {
      return static_cast<Int>(argument);
    } else {
      return argument;
    }
  }

  template <class Argument>
  static const void* address(const Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      return argument;
    } else {
      return &argument;
    }
  }

  template <class T, class... Arguments>
  void call_with(Arguments... arguments) const {
    const int precision = (is_complex<T> ? 2 : 0) + (sizeof(Real<T>) == 8 ? 1 : 0);
    by_dtype[precision](address(arguments)...);
  }
};

#define HYPERFOLD_ROUTINE(name, count, s, d, c, z) \
  extern "C" Entry<count> s, d, c, z;              \
  inline constexpr Routine<count> name {           \
    {                                              \
      s, d, c, z                                   \
    }                                              \
  }

HYPERFOLD_ROUTINE(gemm, 13, sgemm_, dgemm_, cgemm_, zgemm_);
HYPERFOLD_ROUTINE(trsm, 11, strsm_, dtrsm_, ctrsm_, ztrsm_);
HYPERFOLD_ROUTINE(getrf, 6, sgetrf_, dgetrf_, cgetrf_, zgetrf_);
HYPERFOLD_ROUTINE(potrf, 5, spotrf_, dpotrf_, cpotrf_, zpotrf_);
HYPERFOLD_ROUTINE(larfg, 5, slarfg_, dlarfg_, clarfg_, zlarfg_);
HYPERFOLD_ROUTINE(larf, 9, slarf_, dlarf_, clarf_, zlarf_);
HYPERFOLD_ROUTINE(larft, 9, slarft_, dlarft_, clarft_, zlarft_);
HYPERFOLD_ROUTINE(larfb, 15, slarfb_, dlarfb_, clarfb_, zlarfb_);
HYPERFOLD_ROUTINE(labrd, 13, slabrd_, dlabrd_, clabrd_, zlabrd_);
// The real and the complex versions take different arguments.
HYPERFOLD_ROUTINE(real_geevx, 23, sgeevx_, dgeevx_, sgeevx_, dgeevx_);
HYPERFOLD_ROUTINE(complex_geevx, 22, cgeevx_, zgeevx_, cgeevx_, zgeevx_);
// Under the usual names libflame has its own real versions of these, which lose orthogonality on
// subnormal columns, divide by a zero τ, and cost microseconds to enter. These are LAPACK's.
HYPERFOLD_ROUTINE(ungqr, 9, sorgqr_fla, dorgqr_fla, cungqr_fla, zungqr_fla);
HYPERFOLD_ROUTINE(unmqr, 13, sormqr_fla, dormqr_fla, cunmqr_fla, zunmqr_fla);
HYPERFOLD_ROUTINE(hetrd, 10, ssytrd_fla, dsytrd_fla, chetrd_fla, zhetrd_fla);
HYPERFOLD_ROUTINE(unmtr, 13, sormtr_fla, dormtr_fla, cunmtr_fla, zunmtr_fla);
// These work on real matrices, whichever kind the problem began as.
HYPERFOLD_ROUTINE(stedc, 11, sstedc_, dstedc_, sstedc_, dstedc_);
HYPERFOLD_ROUTINE(bdsdc, 14, sbdsdc_, dbdsdc_, sbdsdc_, dbdsdc_);

}  // namespace flame
