#include "dispatch/dispatch.hpp"

#include "dispatch/overlap.hpp"
#include "dispatch/planning.hpp"
#include "message.hpp"
#include "spelling.hpp"

namespace hyperfold::detail {
namespace {

std::span<const hf_value> with_defaults(const Contract& contract, std::span<const hf_value> given,
                                        AttributeValues& values) {
  if (given.empty()) {
    return contract.defaults;
  }
  if (given.size() == contract.defaults.size()) {
    return given;
  }
  if (given.size() > contract.defaults.size()) {
    fail(ErrorKind::Value, "it was given ", given.size(), " attributes but has ",
         contract.defaults.size());
  }
  for (std::size_t index = 0; index < contract.defaults.size(); ++index) {
    values.push_back(index < given.size() ? given[index] : contract.defaults[index]);
  }
  return values;
}

std::string place_name(int device) {
  return device == no_device ? "the host" : concat("CUDA device ", device);
}

/// The batch to iterate over. If all outputs are empty, items matter only because they may fail, so
/// items that read the same values are visited once. Such a batch takes no memory and may be huge.
/// If no item can fail, none is visited: a kernel could spend years on the 2⁵⁷ rows of a matrix
/// with no columns. Under an implied contract the kernel still runs, because it checks the shapes.
Shape batch_to_visit(const CallShape& shape) {
  Shape batch = shape.batch_shape();
  const std::span<const hf_view> views(shape.views());
  const std::size_t inputs = shape.contract().input_count;
  const auto is_empty = [](const hf_view& view) { return element_count(view) == 0; };
  if (inputs == views.size() || !std::ranges::all_of(views.subspan(inputs), is_empty)) [[likely]] {
    return batch;
  }
  if (const Contract& contract = shape.contract();
      !contract.implied &&
      (std::ranges::all_of(views, is_empty) || !(contract.can_fail || contract.reads_outputs))) {
    return {0};
  }
  for (std::size_t axis = 0; axis < batch.size(); ++axis) {
    bool varies = false;
    for (std::size_t view = 0; view < inputs; ++view) {
      varies = varies || (!is_empty(views[view]) && shape.batch_stride(view, axis) != 0);
    }
    batch[axis] = varies ? batch[axis] : std::min<Index>(batch[axis], 1);
  }
  return batch;
}

/// The batch axes in the order in which the view with the most elements holds them in memory.
Shape axes_by_stride(const CallShape& shape) {
  const std::span<const hf_view> views(shape.views());
  std::size_t guide = 0;
  for (std::size_t view = 0; view < views.size(); ++view) {
    guide = element_count(views[view]) >= element_count(views[guide]) ? view : guide;
  }
  Shape axes;
  for (std::size_t axis = 0; axis < shape.batch_shape().size(); ++axis) {
    axes.push_back(static_cast<Index>(axis));
  }
  // An axis along which the view repeats goes outermost.
  std::ranges::sort(axes, {}, [&](Index axis) {
    const Index stride = std::abs(shape.batch_stride(guide, axis));
    return std::pair(stride == 0 ? INT64_MIN : -stride, axis);
  });
  return axes;
}

}  // namespace

[[gnu::flatten]] Dispatch::Dispatch(const ContextState& context, const OperationEntry& operation,
                                    std::span<const Tensor> inputs, const Request& request)
    : operation_(operation),
      request_(request),
      inputs_(inputs),
      scope_{context, request.parent,
             request.parent != nullptr ? request.parent->cancellation : nullptr,
             request.parent != nullptr ? request.threads : context.pools.general().threads(),
             request.parent != nullptr ? request.parent->choices : request.choices},
      attributes_(with_defaults(*operation.contract, request.attributes, given_attributes_)),
      recent_(operation, request, scope_, inputs),
      call_(recent_.resolution()) {
  if (!recent_.found()) {
    check_inputs();
  }
  if (operation.catalogue != &context.catalogue) [[unlikely]] {
    fail(ErrorKind::Value, "the operation was looked up in another context");
  }
}

[[gnu::noinline]] CallShape& Dispatch::check_inputs() {
  if (request_.declaration != nullptr) {
    check_contracts(request_.declaration->inputs, inputs_);
  }
  CallShape& shape = shape_.emplace(contract(), inputs_, attributes_.data(), request_.will_run,
                                    request_.declaration);
  call_.outputs.resize(contract().output_count());
  for (std::size_t index = 0; index < call_.outputs.size(); ++index) {
    call_.outputs[index].dtype = DType{shape.output_dtype(index)};
    shape.output_shape(index, call_.outputs[index].shape);
  }
  return shape;
}

std::vector<Tensor> Dispatch::packed_outputs() const {
  std::vector<Tensor> tensors;
  const int device = device_for_outputs();
  for (const OutputDescription& output : outputs()) {
    if (output.dtype == DType::None || std::ranges::count(output.shape, -1) > 0) {
      fail(ErrorKind::Type, "its contract leaves the outputs to the caller, so they must be given");
    }
    const Tensor packed(nullptr, output.dtype, output.shape);
    tensors.push_back(device == no_device ? packed : packed.on_device(device));
  }
  return tensors;
}

[[gnu::flatten]] void Dispatch::bind(std::span<const Tensor> outputs, bool fresh) {
  if (!recent_.found() || !recent_.take_outputs(outputs)) {
    resolve(outputs, fresh);
  } else if (!fresh && !recent_.outputs_lie_apart()) [[unlikely]] {
    check_outputs(outputs, fresh);
  }
  scope_.kernel = call_.kernel;
  if (call_.node_pool != nullptr) [[unlikely]] {
    scope_.pool = call_.node_pool;
    scope_.threads = call_.node_pool->threads();
  }
}

[[gnu::noinline]] void Dispatch::resolve(std::span<const Tensor> outputs, bool fresh) {
  CallShape& shape = shape_ ? *shape_ : check_inputs();
  shape.bind_outputs(outputs);
  if (request_.declaration != nullptr) {
    check_contracts(request_.declaration->outputs, outputs);
  }
  if (const Choices* plan = request_.choices; plan != nullptr && plan->complete) {
    if (const int device = device_of_call(); device != plan->device) {
      fail(ErrorKind::NoKernel, "the operands are on ", place_name(device), " but the plan is for ",
           place_name(plan->device), "; move them, or move the plan with to()");
    }
  }
  if (request_.will_run || !fresh) {
    check_outputs(outputs, fresh);
  }
  call_.views = shape.views();
  call_.batch_shape = batch_to_visit(shape);
  call_.device = no_device;
  call_.numa_node = unknown_numa_node;
  call_.node_pool = nullptr;
  call_.state = nullptr;
  if (std::ranges::any_of(call_.views, is_device, &hf_view::location)) [[unlikely]] {
    choose_device();
  } else if (scope_.context.pools.routes() && scope_.parent == nullptr) [[unlikely]] {
    route();
  }

  // A call that can fail visits its items in the caller's order, to report the first.
  call_.batch_order.clear();
  if (call_.batch_shape.size() > 1 && !contract().can_fail && call_.device == no_device) {
    call_.batch_order = axes_by_stride(shape);
    const Shape extents = call_.batch_shape;
    std::ranges::transform(call_.batch_order, call_.batch_shape.begin(),
                           [&](Index axis) { return extents[axis]; });
  }
  call_.fold.fold(call_.batch_shape, call_.views.size(), [&](std::size_t view, std::size_t axis) {
    return axis < shape.batch_shape().size() ? shape.batch_stride(view, call_.callers_axis(axis))
                                             : 0;
  });
  for (std::size_t view = 0; view < call_.views.size(); ++view) {
    call_.views[view].batch_stride = call_.fold.inner_stride(view);
  }
  call_.batch_total = std::max(call_.fold.total(), request_.batch_total);

  const hf_dtype principal = shape.principal();
  call_.compute_dtype = request_.compute_dtype == HF_NO_DTYPE ? sdk::compute_dtype(principal)
                        : sdk::is_complex_dtype(principal)
                            ? sdk::complex_dtype(request_.compute_dtype)
                            : request_.compute_dtype;
  select();
  if ((call_.kernel->declared.flags & HF_TAKES_OUTER_AXES) != 0 && call_.device == no_device &&
      call_.kernel->plugin->identity.abi_minor >= 1 && call_.fold.total() > 0) {
    call_.needs.work *= static_cast<double>(call_.fold.absorb_short_axis(call_.views));
  }

  call_.threads_in_one_stretch = 0;
  if (call_.device == no_device && call_.fold.total() > 0 && call_.fold.is_one_run() &&
      (call_.prepared || call_.kernel->declared.prepare == nullptr)) {
    const Schedule plan = schedule();
    call_.threads_in_one_stretch = plan.pieces == 1 ? plan.inner_threads : 0;
  }
  recent_.remember(inputs_, outputs);
}

[[gnu::noinline]] void Dispatch::check_outputs(std::span<const Tensor> outputs, bool fresh) const {
  for (std::size_t index = inputs_.size(); index < contract().views.size(); ++index) {
    const Tensor& output = outputs[index - inputs_.size()];
    if (output.read_only ||
        (output.conjugated && sdk::is_complex_dtype(static_cast<hf_dtype>(output.dtype)))) {
      fail(ErrorKind::Value, name(index), " is ",
           output.read_only ? "read-only" : "a conjugated view",
           "; expected plain, writable memory");
    }
    if (may_overlap_itself(output)) {
      fail(ErrorKind::Value, name(index), " has strides ", tuple_text(output.strides),
           " that make its elements overlap");
    }
    for (std::size_t other = 0; !fresh && other < index; ++other) {
      if (may_overlap(output,
                      other < inputs_.size() ? inputs_[other] : outputs[other - inputs_.size()])) {
        fail(ErrorKind::Value, name(index), " overlaps ", name(other),
             "; expected separate memory for each result");
      }
    }
  }
}

void Dispatch::route() {
  int node = unknown_numa_node;
  for (std::size_t index = 0; index < shape().views().size(); ++index) {
    const int found = shape().tensor(index).numa_node;
    if (found != unknown_numa_node && node != unknown_numa_node && found != node) {
      return;
    }
    node = std::max(node, found);
  }
  if (WorkerPool* pool = scope_.context.pools.of_node(node); pool != nullptr) {
    call_.numa_node = node;
    call_.node_pool = pool;
    scope_.threads = pool->threads();
  }
}

AttributeValues resolve_attributes(const Contract& contract, std::span<const Attribute> given) {
  AttributeValues values(contract.defaults);
  for (const Attribute& attribute : given) {
    const auto declared = std::ranges::find_if(contract.attributes, [&](const hf_attribute& known) {
      return attribute.name == known.name;
    });
    if (declared == contract.attributes.end()) {
      std::vector<std::string> names;
      std::ranges::transform(contract.attributes, std::back_inserter(names), &hf_attribute::name);
      fail(ErrorKind::Value, "unknown attribute \"", attribute.name, "\"",
           suggestion(attribute.name, names), "; it has ", names.empty() ? "none" : join(names));
    }
    hf_value& value = values[declared - contract.attributes.begin()];
    const auto* integer = std::get_if<Index>(&attribute.value);
    const auto* real = std::get_if<double>(&attribute.value);
    const auto* list = std::get_if<std::vector<Index>>(&attribute.value);
    if (declared->type == HF_INTEGER && integer != nullptr) {
      value.integer = *integer;
    } else if (declared->type == HF_REAL && list == nullptr) {
      value.real = real != nullptr ? *real : static_cast<double>(*integer);
    } else if (declared->type == HF_INTEGERS && list != nullptr) {
      value.items = list->data();
      value.item_count = std::ssize(*list);
    } else {
      constexpr std::array expected{"an integer", "a real number", "a sequence of integers"};
      fail(ErrorKind::Type, attribute.name, " is ", expected[attribute.value.index()],
           "; expected ", expected[declared->type]);
    }
  }
  return values;
}

Attribute to_attribute(const hf_attribute& declared, const hf_value& value) {
  switch (declared.type) {
    case HF_INTEGER: return {declared.name, value.integer};
    case HF_REAL: return {declared.name, value.real};
    default: return {declared.name, std::vector(value.items, value.items + value.item_count)};
  }
}

}  // namespace hyperfold::detail
