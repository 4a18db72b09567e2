#pragma once

#include <hyperfold/types.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hyperfold {

namespace detail {
struct ContextState;
struct Recording;
}  // namespace detail

struct TraceEvent {
  std::string operation;
  std::string plugin;
  std::string kernel;
  BackendKind backend = BackendKind::CpuScalar;
  DType compute_dtype = DType::None;
  Index batch = 1;
  /// In seconds, from the start of the trace.
  double start = 0;
  double duration = 0;
  Index thread = 0;
  /// 0 for a caller's own call, 1 for a call that its kernel made, and so on.
  int depth = 0;
  /// Whether the kernel made no nested call.
  bool leaf = true;
  bool failed = false;
};

/// Records each dispatch of a context, from any thread, until it is stopped or destroyed.
class Trace {
 public:
  explicit Trace(std::shared_ptr<const detail::ContextState> context);
  Trace(Trace&&) noexcept = default;
  Trace& operator=(Trace&&) = delete;
  ~Trace();

  void stop();
  /// In the order in which they started.
  std::vector<TraceEvent> events() const;

 private:
  std::shared_ptr<const detail::ContextState> context_;
  std::shared_ptr<detail::Recording> recording_;
};

}  // namespace hyperfold
