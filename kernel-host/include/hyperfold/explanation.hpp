#pragma once

#include <hyperfold/types.hpp>
#include <iosfwd>
#include <string>
#include <vector>

namespace hyperfold {

struct RejectedKernel {
  std::string plugin;
  std::string kernel;
  std::string reason;
};

/// What a call would do.
struct Explanation {
  std::string operation;
  std::string plugin;
  std::string kernel;
  BackendKind backend = BackendKind::CpuScalar;
  DType compute_dtype = DType::None;
  /// One line for each operand that is converted through scratch.
  std::vector<std::string> adaptations;
  Index threads = 1;
  /// The node whose workers serve the call, or -1 for the context's general pool.
  int numa_node = -1;
  /// The CUDA device that runs the call, or -1.
  int cuda_device = -1;
  /// An estimate over all threads, adaptations and nested calls included.
  Index scratch_bytes = 0;
  /// See hf_assessment.
  Index lanes = 0;
  Index pairs = 0;
  /// The operation's other kernels for this compute dtype.
  std::vector<RejectedKernel> rejected;
  /// The distinct nested calls that the kernel makes.
  std::vector<Explanation> children;
  /// For a program, a line for each step, which says how the kernel runs it.
  std::vector<std::string> steps;
};

/// A line for each fact, with the nested calls indented.
std::ostream& operator<<(std::ostream& stream, const Explanation& explanation);

}  // namespace hyperfold
