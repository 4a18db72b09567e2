#include <hyperfold/context.hpp>
#include <hyperfold/context_builder.hpp>

#include "api/named_errors.hpp"
#include "dispatch/conversion.hpp"
#include "dispatch/dispatch.hpp"
#include "message.hpp"
#include "spelling.hpp"

namespace hyperfold {
namespace {

using detail::Dispatch;

/// Checks a call's inputs and gives the dispatch to `action`. Errors get the operation's name.
template <class Action>
auto with_dispatch(const Context& context, Operation operation, Tensors inputs,
                   const CallOptions& options, bool will_run, const Action& action) {
  return detail::with_named_errors(operation, [&] {
    detail::AttributeValues attributes;
    if (!options.attributes.empty()) {
      attributes = detail::resolve_attributes(*operation.entry().contract, options.attributes);
    }
    const detail::Request request{attributes, static_cast<hf_dtype>(options.compute_dtype),
                                  options.on_failure, will_run};
    Dispatch dispatch(context.state(), operation.entry(), inputs, request);
    return action(dispatch);
  });
}

}  // namespace

std::string_view version() { return HYPERFOLD_VERSION; }

const Context& default_context() {
  // Other threads may still be calling while the process exits.
  static const Context& context = *new Context();
  return context;
}

void set_thread_limit(Index threads) {
  if (threads < 0) {
    detail::fail(ErrorKind::Value, "the thread limit is ", threads, "; expected 0 (none) or more");
  }
  detail::process_thread_limit = threads;
}

Index thread_limit() { return detail::process_thread_limit; }

Context::Context(ContextOptions options) : Context(ContextBuilder(std::move(options)).build()) {}

Operation Context::operation(const OperationId& id) const {
  if (const detail::OperationEntry* entry = state_->catalogue.find(id); entry != nullptr) {
    return Operation(*entry);
  }
  std::vector<std::string> known;
  std::ranges::transform(operations(), std::back_inserter(known), &OperationId::canonical);
  detail::fail(
      ErrorKind::UnknownOperation, "no loaded plug-in declares the operation ", id.canonical(),
      detail::suggestion(id.canonical(), known),
      std::ranges::all_of(plugins(), &std::string::empty, &PluginRecord::folder)
          ? "; no bundled plug-ins were found in " + state_->options.plugin_directory.string()
          : "");
}

std::vector<OperationId> Context::operations() const {
  std::vector<OperationId> ids;
  for (const detail::OperationEntry& entry : state_->catalogue.operations()) {
    ids.push_back(entry.contract->id);
  }
  return ids;
}

const std::vector<PluginRecord>& Context::plugins() const { return state_->records; }

Index Context::cpu_threads() const { return state_->pools.general().threads(); }

std::vector<WorkerPlacement> Context::workers() const { return state_->pools.general().start(); }

HostMemoryOptions Context::host_memory(int numa_node) const {
  const PlacementPolicy policy = state_->options.numa_policy;
  return {policy == PlacementPolicy::Disabled ? unknown_numa_node : numa_node,
          policy == PlacementPolicy::Strict ? HostNumaAllocationPolicy::Strict
                                            : HostNumaAllocationPolicy::Fallback};
}

std::vector<OutputDescription> Context::infer(Operation operation, Tensors inputs,
                                              const CallOptions& options) const {
  return with_dispatch(*this, operation, inputs, options, false,
                       [](const Dispatch& dispatch) { return dispatch.outputs(); });
}

[[gnu::flatten]] void Context::execute(Operation operation, Tensors inputs, Tensors outputs,
                                       const CallOptions& options) const {
  with_dispatch(*this, operation, inputs, options, true, [&](Dispatch& dispatch) {
    dispatch.bind(outputs);
    dispatch.run_polling(options.interrupted);
  });
}

[[gnu::flatten]] void Context::execute_into(
    Operation operation, Tensors inputs,
    const std::function<Tensors(std::span<const OutputDescription>)>& provide,
    const CallOptions& options) const {
  with_dispatch(*this, operation, inputs, options, true, [&](Dispatch& dispatch) {
    dispatch.bind(provide(dispatch.outputs()));
    dispatch.run_polling(options.interrupted);
  });
}

Execution Context::submit(Operation operation, Tensors inputs, Tensors outputs,
                          CallOptions options) const {
  // Invalid calls throw here. Only a failure of the kernel itself is deferred to Execution::wait.
  bool accepted = false;
  try {
    auto enqueued = with_dispatch(*this, operation, inputs, options, true, [&](Dispatch& dispatch) {
      dispatch.bind(outputs);
      accepted = true;
      return dispatch.device() == detail::no_device
                 ? std::nullopt
                 : std::optional(dispatch.submit_to_device(*this));
    });
    if (enqueued) {
      return std::move(*enqueued);
    }
  } catch (const Error&) {
    if (!accepted) {
      throw;
    }
    std::promise<void> failed;
    failed.set_exception(std::current_exception());
    return Execution(failed.get_future());
  }
  return state_->submissions.add(
      [context = *this, operation, owner = operation.entry().owner.lock(),
       inputs = std::vector(inputs.begin(), inputs.end()),
       outputs = std::vector(outputs.begin(), outputs.end()), options = std::move(options)] {
        if (options.interrupted && options.interrupted()) {
          detail::fail(ErrorKind::Cancelled, "the call was interrupted before it began");
        }
        context.execute(operation, inputs, outputs, options);
      });
}

Explanation Context::explain(Operation operation, Tensors inputs, Tensors outputs,
                             const CallOptions& options) const {
  return with_dispatch(*this, operation, inputs, options, false, [&](Dispatch& dispatch) {
    const auto assumed = outputs.empty() ? dispatch.packed_outputs() : std::vector<Tensor>();
    dispatch.bind(outputs.empty() ? Tensors(assumed) : outputs);
    return dispatch.explain();
  });
}

void Context::convert(const Tensor& source, const Tensor& target) const {
  detail::convert(*state_, source, target);
}

}  // namespace hyperfold
