// The schedule that LU, Cholesky and QR share. The matrix is cut into blocks of columns. Each takes
// the updates of earlier panels in order, and is then factored to become a panel itself. Threads
// take whatever is ready, the next panel first, so that its serial work hides behind the updates.
#pragma once

#include "tuning.hpp"

namespace simd {

/// The tasks never depend on the number of threads, so neither do the results.
class Pipeline {
 public:
  /// Factors block `panel`, which has had all its updates.
  virtual void factor(const Call& call, Index panel) const = 0;
  /// Applies a factored panel to a later block.
  virtual void update(const Call& call, Index panel, Index block) const = 0;

  /// The first `panels` of the `blocks` are factored.
  void run(const Call& call, Index panels, Index blocks) const;

 protected:
  ~Pipeline() = default;
};

}  // namespace simd
