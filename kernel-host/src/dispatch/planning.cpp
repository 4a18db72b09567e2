#include "dispatch/planning.hpp"

#include "dispatch/budget.hpp"
#include "message.hpp"

namespace hyperfold::detail {
namespace {

/// The batch sizes that a plan tries. The best kernel changes only at a few SIMD vectors of items.
constexpr std::array<Index, 8> probed_batches{1, 2, 4, 8, 16, 32, 64, 4096};

std::vector<Tensor> without_data(Tensors tensors) {
  std::vector<Tensor> copies(tensors.begin(), tensors.end());
  for (Tensor& copy : copies) {
    copy.data = nullptr;
    copy.imaginary = nullptr;
  }
  return copies;
}

/// Replaces each tensor that may be batched with a packed stack of `count` items.
std::vector<Tensor> stacked(std::vector<Tensor> tensors, std::span<const TensorContract> contracts,
                            Index count) {
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (Tensor& tensor = tensors[index]; contracts[index].batched) {
      tensor.shape = {count};
      for (const Index extent : contracts[index].shape) {
        tensor.shape.push_back(extent);
      }
      tensor.strides = row_major_strides(tensor.shape);
    }
  }
  return tensors;
}

template <class Action>
auto rehearse(const PlanStep& step, Tensors inputs, const Choices* choices, const Action& action) {
  const AttributeValues attributes =
      resolve_attributes(*step.operation.entry().contract, step.options.attributes);
  const Request request{.attributes = attributes,
                        .compute_dtype = static_cast<hf_dtype>(step.options.compute_dtype),
                        .will_run = false,
                        .choices = choices,
                        .declaration = choices != nullptr ? &step.declaration : nullptr};
  Dispatch dispatch(step.context.state(), step.operation.entry(), inputs, request);
  return action(dispatch);
}

/// The axis that holds `contract.shape[index]`.
Index axis_of(const TensorContract& contract, std::size_t index) {
  return contract.axes.empty() ? static_cast<Index>(index) - std::ssize(contract.shape)
                               : contract.axes[index];
}

}  // namespace

std::string shape_text(const TensorContract& contract) {
  for (std::size_t index = 0; contract.batched && index < contract.shape.size(); ++index) {
    if (axis_of(contract, index) != static_cast<Index>(index) - std::ssize(contract.shape)) {
      return concat("extents ", tuple_text(contract.shape), " along axes ",
                    tuple_text(contract.axes));
    }
  }
  return contract.batched
             ? concat("(...", contract.shape.empty() ? "" : ", ", join(contract.shape), ")")
             : tuple_text(contract.shape);
}

bool shape_fits(const TensorContract& contract, std::span<const Index> shape) {
  for (std::size_t index = 0; index < contract.shape.size(); ++index) {
    Index axis = axis_of(contract, index);
    axis += axis < 0 ? std::ssize(shape) : 0;
    if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != contract.shape[index]) {
      return false;
    }
  }
  return contract.batched || shape.size() == contract.shape.size();
}

void check_contracts(std::span<const TensorContract> contracts, std::span<const Tensor> tensors) {
  for (std::size_t index = 0; index < std::min(contracts.size(), tensors.size()); ++index) {
    const TensorContract& contract = contracts[index];
    const Tensor& tensor = tensors[index];
    if (!shape_fits(contract, tensor.shape)) {
      fail(ErrorKind::Value, contract.name, " has shape ", tuple_text(tensor.shape),
           " but the plan is for ", shape_text(contract));
    }
    if (tensor.dtype != contract.dtype) {
      fail(ErrorKind::Type, contract.name, " is ", name_of(tensor.dtype), " but the plan is for ",
           name_of(contract.dtype), "; convert it, or move the plan with to()");
    }
  }
}

PlanStep::PlanStep(const Context& its_context, Operation its_operation, Tensors example_inputs,
                   Tensors example_outputs, const CallOptions& its_options)
    : context(its_context),
      operation(its_operation),
      inputs(without_data(example_inputs)),
      outputs(without_data(example_outputs)),
      options{its_options.attributes, its_options.compute_dtype, its_options.on_failure} {
  rehearse(*this, inputs, nullptr, [&](Dispatch& dispatch) {
    if (outputs.empty()) {
      outputs = dispatch.packed_outputs();
    }
    declaration = dispatch.declare(outputs);
  });
}

Explanation PlanStep::assess(const Choices& choices) const {
  return rehearse(*this, inputs, &choices, [&](Dispatch& dispatch) {
    dispatch.bind(outputs, true);
    return dispatch.explain();
  });
}

Explanation PlanStep::choose_kernels(Choices& choices) const {
  const auto record = [&](Tensors given_inputs, Tensors given_outputs) {
    rehearse(*this, given_inputs, &choices, [&](Dispatch& dispatch) {
      dispatch.bind(given_outputs, true);
      dispatch.record(choices);
    });
  };
  Explanation explanation = assess(choices);
  record(inputs, outputs);
  if (!inputs.empty() && std::ranges::none_of(declaration.inputs, &TensorContract::batched)) {
    return explanation;
  }
  for (const Index count : probed_batches) {
    const std::vector<Tensor> stacks = stacked(inputs, declaration.inputs, count);
    const std::vector<Tensor> results = stacked(outputs, declaration.outputs, count);
    try {
      rehearse(*this, stacks, &choices, [&](Dispatch& dispatch) { dispatch.bind(results, true); });
    } catch (const Error&) {
      continue;  // A real call with this batch size will report the error.
    }
    record(stacks, results);
  }
  return explanation;
}

PlanState::PlanState(std::span<const PlanStep> steps, const ResourceLimits& limits,
                     std::vector<std::string> preferred_plugins)
    : step(steps.front()),
      choices(limits, std::move(preferred_plugins)),
      attributes(resolve_attributes(*step.operation.entry().contract, step.options.attributes)),
      request{.attributes = attributes,
              .compute_dtype = static_cast<hf_dtype>(step.options.compute_dtype),
              .on_failure = step.options.on_failure,
              .choices = &choices,
              .declaration = &step.declaration},
      explanation(step.choose_kernels(choices)),
      warning(describe_warning({explanation.lanes, explanation.pairs}, limits)) {
  for (const PlanStep& later : steps.subspan(1)) {
    later.choose_kernels(choices);
  }
  choices.device = step.declaration.device;
  choices.complete = true;
}

PlanOperands Dispatch::declare(std::span<const Tensor> outputs) {
  CallShape& shape = shape_ ? *shape_ : check_inputs();
  shape.bind_outputs(outputs);
  PlanOperands declaration;
  for (std::size_t index = 0; index < shape.views().size(); ++index) {
    const Tensor& tensor = shape.tensor(index);
    const std::size_t rank = shape.core_rank(index);
    const bool is_input = index < inputs_.size();
    // Only its rank shows that an input lacks an optional axis, so such an input gets no batch.
    TensorContract fixed{contract().views[index].name,
                         tensor.dtype,
                         {},
                         !is_input || rank == shape.views()[index].rank};
    fixed.shape.assign(std::span<const Index>(tensor.shape).last(rank));
    (is_input ? declaration.inputs : declaration.outputs).push_back(std::move(fixed));
  }
  declaration.device = device_of_call();
  return declaration;
}

Choices::Key Dispatch::choice_key() const {
  const Kernel* caller = scope_.parent == nullptr ? nullptr : scope_.parent->kernel;
  return with_extents_and_attributes({static_cast<Index>(operation_.serial),
                                      reinterpret_cast<std::intptr_t>(caller), shape().principal(),
                                      call_.compute_dtype, call_.device});
}

Choices::Key Dispatch::with_extents_and_attributes(std::initializer_list<Index> start) const {
  Choices::Key key;
  key.reserve(32);
  key.assign(start);
  for (const hf_view& view : call_.views) {
    key.insert(key.end(), view.extents, view.extents + view.rank);
  }
  spell_attributes(contract(), attributes_, [&](Index word) {
    key.push_back(word);
    return true;
  });
  return key;
}

void Dispatch::record(Choices& choices) {
  const Choices::Key key = choice_key();
  if (std::ranges::count(choices.find(key), call_.kernel, &Choices::Held::kernel) == 0) {
    std::optional<DeviceWork> work;
    if (call_.device != no_device && call_.kernel->declared.prepare != nullptr) {
      scope_.work = &work.emplace(scope_.context, call_.device);
    }
    choices.add(key, {call_.kernel, prepare()});
    if (work) {
      scope_.work = nullptr;
      work->finish();
    }
  }
  if (scope_.parent == nullptr) {
    choices.add_plugin(call_.kernel->plugin->identity.id);
  }
  scope_.recording = &choices;
  assess_whole();
  scope_.recording = nullptr;
}

}  // namespace hyperfold::detail
