// Makes an operation of a program: a contract from its operands, and a kernel from each one that a
// plug-in offers for programs. Dispatch then treats it like any other.
#include <deque>
#include <hyperfold/program.hpp>
#include <hyperfold/sdk/program_encoding.hpp>

#include "dispatch/dispatch.hpp"
#include "dispatch/kept_states.hpp"
#include "dispatch/planning.hpp"
#include "message.hpp"
#include "platform/float_mode.hpp"
#include "programs/calls.hpp"

namespace hyperfold {
namespace detail {

namespace program = sdk::program;

/// Stands between Dispatch and a plug-in's kernel, and prepares that for the program at first use.
class ProgramKernel {
 public:
  ProgramKernel(const hf_kernel& offered, const Plugin& plugin,
                std::span<const hf_value> attributes)
      : offered_(offered), plugin_(plugin), attributes_(attributes) {}
  ProgramKernel(const ProgramKernel&) = delete;
  ProgramKernel& operator=(const ProgramKernel&) = delete;
  ~ProgramKernel() { discard(prepared_.load()); }

  Kernel kernel(const std::vector<hf_format>& formats, const Contract& contract) {
    hf_kernel own = offered_;
    own.flags &= ~HF_RUNS_PROGRAMS;
    own.prepare = nullptr;
    own.release = nullptr;
    own.data = this;
    own.run = [](const hf_call* call) { return of(call).enter(*call, of(call).offered_.run); };
    own.assess = [](const hf_call* call, hf_assessment* needs) {
      return of(call).enter(*call, of(call).offered_.assess, needs);
    };
    return {own, formats, contract, plugin_};
  }

 private:
  struct Prepared {
    void* state = nullptr;
    /// Why the kernel declined the program, if it did.
    std::optional<std::string> refusal;
  };

  static ProgramKernel& of(const hf_call* call) { return *static_cast<ProgramKernel*>(call->data); }

  template <class Callback, class... More>
  hf_status enter(hf_call call, Callback callback, More... more) {
    call.data = offered_.data;
    call.attributes = attributes_.data();
    call.attribute_count = attributes_.size();
    if (prepared_.load(std::memory_order_acquire) == nullptr) [[unlikely]] {
      if (const hf_status status = prepare(call); status != HF_OK) {
        return status;
      }
    }
    const Prepared& prepared = *prepared_.load(std::memory_order_acquire);
    call.state = prepared.state;
    return prepared.refusal ? hf_fail(call.error, HF_UNSUPPORTED, prepared.refusal->c_str())
                            : callback(&call, more...);
  }

  /// Threads may race to prepare, and the losers release their work. A lock could be inherited by
  /// a forked child while it is held.
  hf_status prepare(const hf_call& call) {
    const platform::DefaultFloatMode mode;
    auto made = std::make_unique<Prepared>();
    const hf_status status = offered_.prepare(&call, &made->state);
    if (status == HF_UNSUPPORTED) {
      made->refusal = message_of(*call.error);
    } else if (status != HF_OK) {
      return status;
    }
    Prepared* const own = made.release();
    if (Prepared* none = nullptr; !prepared_.compare_exchange_strong(none, own)) {
      discard(own);
    }
    return HF_OK;
  }

  void discard(const Prepared* prepared) const {
    if (prepared != nullptr && !prepared->refusal) {
      ErrorRecord unheard;
      sdk::guard(&unheard, [&] { offered_.release(plugin_.instance, prepared->state); });
    }
    delete prepared;
  }

  const hf_kernel& offered_;
  const Plugin& plugin_;
  std::span<const hf_value> attributes_;
  std::atomic<Prepared*> prepared_{nullptr};
};

struct ProgramState {
  ProgramState(Context its_context, std::span<const Index> words);

  /// First, so that the plug-ins outlive their kernels' state.
  Context context;
  std::vector<Index> encoding;
  /// See HF_RUNS_PROGRAMS.
  std::vector<Index> claimed;
  std::array<hf_value, 2> attributes{};
  std::vector<TensorContract> operands;
  std::optional<Contract> contract;
  std::deque<ProgramKernel> offered;
  std::deque<Kernel> kernels;
  OperationEntry entry;
  KeptStates kept_states;

 private:
  Contract& make_contract(const program::Program& decoded, bool can_fail, const Plugin& owner);
  void check_operands(std::span<hf_view> views) const;
};

namespace {

bool uses_explicit_plugin(const Explanation& call, const Plugins& plugins) {
  return std::ranges::any_of(plugins,
                             [&](const auto& plugin) {
                               return plugin->precedence == Precedence::Explicit &&
                                      plugin->identity.id == call.plugin;
                             }) ||
         std::ranges::any_of(call.children, [&](const Explanation& child) {
           return uses_explicit_plugin(child, plugins);
         });
}

/// Checks a step against its contract. Returns whether an explicitly loaded kernel would serve it
/// or one of its nested calls, for a single item or for a stack.
bool check_call(const ContextState& context, const OperationEntry& operation,
                const program::Step& step) {
  const Contract& contract = *operation.contract;
  if (step.windows.size() != contract.views.size() ||
      std::cmp_not_equal(step.input_count, contract.input_count) ||
      step.attributes.size() != contract.attributes.size() || contract.reads_outputs) {
    fail(ErrorKind::Value, "it has other operands or attributes");
  }
  const auto leading = [&](std::size_t view) {
    const program::Indices& shape = step.windows[view].shape;
    if (std::ssize(shape) < contract.views[view].rank) {
      fail(ErrorKind::Value, contract.views[view].name, " has too few axes");
    }
    return std::span(shape).first(shape.size() - contract.views[view].rank);
  };
  std::vector<Tensor> tensors;
  for (std::size_t view = 0; view < step.windows.size(); ++view) {
    if (!std::ranges::equal(leading(view), leading(0))) {
      fail(ErrorKind::Value, "its operands' leading axes differ");
    }
    program::Window stack = step.windows[view];
    stack.shape.insert(stack.shape.begin(), 1);
    stack.strides.insert(stack.strides.begin(), stack.size());
    tensors.push_back(stand_in_for(stack));
  }
  AttributeValues attributes;
  for (const program::Attribute& each : step.attributes) {
    attributes.push_back({each.integer, each.real, each.items.data(), std::ssize(each.items)});
  }
  const Request request{.attributes = attributes, .will_run = false};
  const auto inputs = std::span(tensors).first(contract.input_count);
  const auto outputs = std::span(tensors).subspan(contract.input_count);
  Dispatch(context, operation, inputs, request).declare(outputs);

  const Plugins& plugins = context.catalogue.plugins();
  if (std::ranges::none_of(plugins, [](const auto& plugin) {
        return plugin->precedence == Precedence::Explicit && !plugin->kernels.empty();
      })) {
    return false;
  }
  return std::ranges::any_of(std::array<Index, 2>{1, 4096}, [&](Index items) {
    for (Tensor& tensor : tensors) {
      tensor.shape[0] = items;
    }
    ErrorRecord unheard;  // A call that no kernel serves is reported when it runs.
    bool is_claimed = false;
    as_status(unheard, [&] {
      Dispatch dispatch(context, operation, inputs, request);
      dispatch.bind(outputs, true);
      is_claimed = uses_explicit_plugin(dispatch.explain(), plugins);
    });
    return is_claimed;
  });
}

}  // namespace

ProgramState::ProgramState(Context its_context, std::span<const Index> words)
    : context(std::move(its_context)), encoding(words.begin(), words.end()) {
  const program::Program decoded = with_host_errors([&] { return program::decode(encoding); });
  std::vector<const OperationEntry*> called;
  called.reserve(decoded.operations.size());
  for (const std::string& id : decoded.operations) {
    called.push_back(&context.operation(id).entry());
  }
  bool can_fail = false;
  for (std::vector<Index> blocks{0}; !blocks.empty();) {
    const Index block = blocks.back();
    blocks.pop_back();
    can_fail = can_fail || decoded.blocks[block].conditional;
    for (Index position = 0; const program::Step& step : decoded.blocks[block].steps) {
      if (step.action == program::Action::Loop) {
        blocks.push_back(step.subject);
      } else if (step.action == program::Action::Call) {
        can_fail = can_fail || called[step.subject]->contract->can_fail;
        try {
          if (check_call(context.state(), *called[step.subject], step)) {
            claimed.insert(claimed.end(), {block, position});
          }
        } catch (const Error& error) {
          fail(error.kind(), "a call of ", decoded.name_of(step), " is malformed: ", error.what());
        }
      }
      ++position;
    }
  }
  attributes = {hf_value{0, 0, encoding.data(), std::ssize(encoding)},
                hf_value{0, 0, claimed.data(), std::ssize(claimed)}};

  const Catalogue& catalogue = context.state().catalogue;
  const auto runs_programs = [](const auto& plugin) { return !plugin->program_kernels.empty(); };
  const auto owner = std::ranges::find_if(catalogue.plugins(), runs_programs);
  if (owner == catalogue.plugins().end()) {
    fail(ErrorKind::NoKernel, "no loaded plug-in runs programs");
  }
  Contract& made = make_contract(decoded, can_fail, **owner);
  made.program_operations = std::move(called);
  made.kept_states = &kept_states;

  std::vector<hf_format> formats;
  formats.reserve(operands.size());
  for (std::size_t index = 0; index < operands.size(); ++index) {
    formats.push_back({sizeof(hf_format), HF_ARRAY, made.views[index].access,
                       static_cast<hf_dtype>(operands[index].dtype), HF_ROW_MAJOR, 0});
  }
  entry = catalogue.entry_for(made);
  for (const auto& plugin : catalogue.plugins()) {
    for (const hf_kernel& kernel : plugin->program_kernels) {
      kernels.push_back(offered.emplace_back(kernel, *plugin, attributes).kernel(formats, made));
      entry.kernels.push_back(&kernels.back());
    }
  }
  sort_kernels(entry);
}

Contract& ProgramState::make_contract(const program::Program& decoded, bool can_fail,
                                      const Plugin& owner) {
  if (decoded.operands.size() > max_views) {
    fail(ErrorKind::Value, "the program has ", decoded.operands.size(),
         " operands and results; expected at most ", max_views, ", so stack some of them into one");
  }
  std::deque<std::string> axes;
  std::vector<hf_operand> declared;
  for (const auto& [name, buffer, shape] : decoded.operands) {
    std::vector<std::string> names(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      names[axis] = concat("axis_", declared.size(), "_", axis);
    }
    declared.push_back(
        {sizeof(hf_operand), HF_ARRAY,
         std::ssize(declared) < decoded.input_count ? hf_access{HF_READ} : hf_access{HF_WRITE},
         HF_RULE_ANY, name.c_str(), axes.emplace_back(join(names, ",")).c_str()});
    operands.push_back({name, DType{decoded.buffers[buffer].dtype}, Shape(shape)});
  }
  static constexpr hf_requirement has_result{sizeof(hf_requirement), HF_REQUIRE_FINITE, 1,
                                             HF_FOR_DEFINED_RESULT,  HF_CHECKED,        0,
                                             "As its steps require."};
  const std::string id = "program." + decoded.name;
  const auto infer = [](const hf_inference* inference) {
    return as_status(*inference->error, [&] {
      static_cast<const ProgramState*>(inference->data)
          ->check_operands({inference->views, inference->view_count});
    });
  };
  return contract.emplace(hf_contract{.operation = id.c_str(),
                                      .operands = declared.data(),
                                      .operand_count = declared.size(),
                                      .infer = infer,
                                      .data = this,
                                      .requirements = &has_result,
                                      .requirement_count = can_fail ? 1U : 0U},
                          owner);
}

/// Checks the inputs, and completes the outputs.
void ProgramState::check_operands(std::span<hf_view> views) const {
  for (std::size_t index = 0; index < views.size(); ++index) {
    const TensorContract& expected = operands[index];
    hf_view& view = views[index];
    if (index >= entry.contract->input_count) {
      view.dtype = static_cast<hf_dtype>(expected.dtype);
      std::ranges::copy(expected.shape, view.extents);
    } else if (DType{view.dtype} != expected.dtype) {
      fail(ErrorKind::Type, expected.name, " is ", dtype_name(view.dtype),
           " but the program is for ", name_of(expected.dtype));
    } else if (!shape_fits(expected, {view.extents, view.rank})) {
      fail(ErrorKind::Value, expected.name, " has items of shape ",
           tuple_text({view.extents, view.rank}), " but the program is for ",
           tuple_text(expected.shape));
    }
  }
}

}  // namespace detail

Program::Program(const Context& context, std::span<const Index> encoding) {
  auto state = std::make_shared<detail::ProgramState>(context, encoding);
  state->entry.owner = state;
  state_ = std::move(state);
}

Program::operator Operation() const { return Operation(state_->entry); }

std::span<const Index> Program::encoding() const { return state_->encoding; }

}  // namespace hyperfold
