// BLIS and libflame abort when malloc fails, and hold locks that forbid unwinding. So memory is set
// aside before they are entered, where a failure can still be reported, and the linker sends their
// allocations to functions that fall back on it.
#pragma once

namespace flame {

/// While it lives, the libraries' allocations on this thread cannot fail. Throws std::bad_alloc.
class Reservation {
 public:
  Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

 private:
  bool outermost_;
};

}  // namespace flame
