#pragma once

#include "reserve.hpp"
#include "routines.hpp"

namespace flame {

/// Hold one around any use of BLIS or libflame. It initialises them on first use, and lends the
/// call's threads to the BLAS routines that run meanwhile on this thread.
class Session {
 public:
  explicit Session(const Call& call);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Null on a thread that is only helping another.
  static const Call* current_call();

 private:
  Reservation reservation_;
  const Call* outer_;
};

/// The libraries' one lock, which may be nested. A fork waits for it.
void lock_libraries();
void unlock_libraries();

/// Call it before using BLIS on a thread that helps a session.
void prepare_thread();

/// Rejects operands whose sizes, or the workspaces that follow from them, do not fit 32 bits.
Rejection assess_size(const Call& call, hf_assessment& needs, double work);

/// Throws if a routine's `info` blames an argument.
void check_arguments(Int info);

void add_products(Registry& registry);
void add_factors(Registry& registry);
void add_decompositions(Registry& registry);

}  // namespace flame
