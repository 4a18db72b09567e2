// Products of matrices that are in lanes.
#pragma once

#include "stacks/lanes.hpp"

namespace simd::stacks {

/// c = a·b + addend, with b conjugated on request. The rows of c are contiguous. The addend, if
/// there is one, is laid out as c is, and may be c.
template <class T>
struct LaneProduct {
  Lanes<T> a;
  Lanes<T> b;
  Lanes<T> c;
  const Across<T>* addend = nullptr;
  bool conjugates_b = false;

  void compute() const;

 private:
  template <int Rows, bool Conjugates>
  void strips(Index top, Index bottom) const;
  template <int Rows, bool Conjugates>
  void strips_of_at_most(Index top) const;
};

}  // namespace simd::stacks
