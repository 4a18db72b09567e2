#pragma once

#include <hyperfold/types.hpp>
#include <optional>

namespace hyperfold {

/// A budget for one operation, with the calls that it makes. A kernel that needs more is skipped
/// before it has built anything. Limits decide whether a result is computed, never what it is.
struct ResourceLimits {
  /// Lanes and pairs are declared by kernels that are driven by tables; see hf_assessment. They
  /// never bound a matrix or a batch.
  Index warn_lanes = 2048;
  Index max_lanes = 4096;
  Index warn_pairs = 1'000'000;
  Index max_pairs = 8'000'000;
  /// Compared with Explanation::scratch_bytes.
  std::optional<Index> max_scratch_bytes{};
};

}  // namespace hyperfold
