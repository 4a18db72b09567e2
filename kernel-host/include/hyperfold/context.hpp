#pragma once

#include <filesystem>
#include <functional>
#include <hyperfold/cuda.hpp>
#include <hyperfold/description.hpp>
#include <hyperfold/execution.hpp>
#include <hyperfold/explanation.hpp>
#include <hyperfold/operation_id.hpp>
#include <hyperfold/placement.hpp>
#include <hyperfold/resource_limits.hpp>
#include <hyperfold/tensor.hpp>
#include <hyperfold/trace.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace hyperfold {

namespace detail {
struct ContextState;
struct OperationEntry;
struct PlanState;
}  // namespace detail

class Plan;

struct ContextOptions {
  /// 0 follows HYPERFOLD_NUM_THREADS, OMP_NUM_THREADS, the affinity mask and the cgroup quota.
  Index cpu_threads = 0;
  /// Calls with fewer multiply-adds than this stay on the calling thread.
  Index parallel_work_threshold = 32768;
  /// The bundled plug-ins to load, by folder or id. Unset means all that fit the machine.
  std::optional<std::vector<std::string>> plugins{};
  /// Where the bundled plug-ins are. Empty means beside the host library.
  std::filesystem::path plugin_directory{};
  /// Auto keeps each worker on one node, and gives calls to the node that holds their operands.
  /// Strict also fails unless memory can be proven to land on the nodes asked for.
  PlacementPolicy numa_policy = PlacementPolicy::Auto;
  /// Auto gives each worker its own CPU, but only on a machine with several nodes. Strict always
  /// does, or fails. Neither touches the calling thread.
  PlacementPolicy pinning_policy = PlacementPolicy::Auto;
  /// Unset means Topology::detect().
  std::optional<Topology> topology{};
  CudaOptions cuda{};
  /// Applies to every call, and to plans that are made without limits of their own.
  ResourceLimits resource_limits{};
};

struct PluginRecord {
  std::string id;
  std::string version;
  /// The folder of a bundled plug-in; empty for any other.
  std::string folder;
  std::filesystem::path path;
  bool loaded = false;
  bool fallback = false;
  /// Why it was skipped.
  std::string reason;
  std::vector<std::string> missing_cpu_features;
  /// The plug-in was requested and suits this machine, but failed to load.
  bool broken = false;
  /// The shared library that was loaded; empty if there is none.
  std::filesystem::path library{};
};

struct Attribute {
  std::string name;
  std::variant<Index, double, std::vector<Index>> value;
};

/// What to do when one item of a batch has no result.
enum class OnFailure : std::uint8_t { Throw, FillNan };

struct CallOptions {
  std::vector<Attribute> attributes{};
  /// None: the operands' common dtype, with halves as single precision.
  DType compute_dtype = DType::None;
  OnFailure on_failure = OnFailure::Throw;
  /// Polled on the calling thread during long calls. Returning true cancels the call.
  std::function<bool()> interrupted{};
};

struct OutputDescription {
  /// None if the caller chooses.
  DType dtype = DType::None;
  /// An extent is -1 if the caller chooses.
  Shape shape;
};

/// An operation resolved in one context, and valid for as long as that context.
class Operation {
 public:
  explicit Operation(const detail::OperationEntry& entry) : entry_(&entry) {}
  const detail::OperationEntry& entry() const { return *entry_; }

 private:
  const detail::OperationEntry* entry_;
};

/// The views of a call's inputs or outputs, in the contract's order: a braced list or a range.
class Tensors : public std::span<const Tensor> {
 public:
  using std::span<const Tensor>::span;
  Tensors(std::initializer_list<Tensor> list)
      : std::span<const Tensor>(list.begin(), list.size()) {}
};

/// A sealed catalogue and the threads that serve it. Copies share both, and any number of threads
/// may use one at once.
class Context {
 public:
  /// Loads the bundled plug-ins. ContextBuilder adds others.
  explicit Context(ContextOptions options = {});
  explicit Context(std::shared_ptr<const detail::ContextState> state) : state_(std::move(state)) {}

  /// Looks a name up once, for calls that then compare no strings.
  Operation operation(const OperationId& id) const;
  /// Sorted by name, then version.
  std::vector<OperationId> operations() const;
  const std::vector<PluginRecord>& plugins() const;
  /// The thread count in force, the caller's thread included.
  Index cpu_threads() const;

  /// Starts the general pool's workers, and says where each was asked to run and whether it does.
  std::vector<WorkerPlacement> workers() const;
  /// Options for allocating on `numa_node` under this context's numa_policy.
  HostMemoryOptions host_memory(int numa_node) const;

  /// These open the CUDA driver, and throw the reason if there is no plug-in, driver or device.
  int cuda_device_count() const;
  const GpuPlacement& gpu_placement(int device) const;
  /// The stream that this thread's calls use on `device`. Enqueue work that produces an operand on
  /// this stream, or make this stream wait for that work.
  void* cuda_stream(int device) const;
  /// Calls `enqueue(stream)` with the device current, and then waits for the stream.
  void on_cuda_stream(int device, const std::function<void(void*)>& enqueue) const;
  /// Frees the device and pinned memory that is being kept for later calls.
  void free_idle_cuda_memory() const;

  OperationDescription describe(const OperationId& id) const;

  /// Checks the inputs, and says what outputs they need.
  std::vector<OutputDescription> infer(Operation operation, Tensors inputs,
                                       const CallOptions& options = {}) const;

  /// If the call is rejected, the outputs are unchanged. A numerical failure leaves them undefined.
  void execute(Operation operation, Tensors inputs, Tensors outputs,
               const CallOptions& options = {}) const;
  void execute(const OperationId& id, Tensors inputs, Tensors outputs,
               const CallOptions& options = {}) const {
    execute(operation(id), inputs, outputs, options);
  }

  /// Like `execute`, for a caller that allocates: `provide` is told what the outputs must be, and
  /// returns views that last for the call. This checks the inputs once, where `infer` and then
  /// `execute` would check them twice.
  void execute_into(Operation operation, Tensors inputs,
                    const std::function<Tensors(std::span<const OutputDescription>)>& provide,
                    const CallOptions& options = {}) const;

  /// Checks the call and chooses its kernel now. It then runs on another thread or, for device
  /// operands, is enqueued; a kernel that can fail still waits to read its status. A context's
  /// submissions run in order. The operands' memory must be left alone until the execution is done.
  [[nodiscard]] Execution submit(Operation operation, Tensors inputs, Tensors outputs,
                                 CallOptions options = {}) const;
  [[nodiscard]] Execution submit(const OperationId& id, Tensors inputs, Tensors outputs,
                                 CallOptions options = {}) const {
    return submit(operation(id), inputs, outputs, std::move(options));
  }

  /// Reports what the call would do, without running it. Omitted outputs are taken to be packed.
  Explanation explain(Operation operation, Tensors inputs, Tensors outputs = {},
                      const CallOptions& options = {}) const;

  /// Plans a call for operands like these, which need no data; see plan.hpp. Without outputs it
  /// assumes packed ones. `options.interrupted` is not kept.
  Plan plan(Operation operation, Tensors inputs, Tensors outputs = {},
            const CallOptions& options = {},
            const std::optional<ResourceLimits>& limits = {}) const;

  /// Copies between tensors of one shape, in any places, through the plug-ins' converters.
  void convert(const Tensor& source, const Tensor& target) const;

  Trace trace() const { return Trace(state_); }

  const detail::ContextState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::ContextState> state_;
};

/// A context with default options, which is made on first use and never destroyed.
const Context& default_context();

/// Caps the threads of every context's calls, from their next call on. 0 lifts the cap.
void set_thread_limit(Index threads);
Index thread_limit();

std::string_view version();

/// The features that manifests can ask for and that this CPU and operating system support, less
/// those in HYPERFOLD_DISABLE_CPU_FEATURES.
std::vector<std::string> cpu_features();

std::filesystem::path bundled_plugin_directory();

}  // namespace hyperfold
