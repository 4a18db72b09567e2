// Builds a plug-in's descriptor from C++ types.
#pragma once

#include <hyperfold/plugin.h>

#include <array>
#include <hyperfold/sdk/call.hpp>
#include <hyperfold/sdk/operands.hpp>
#include <memory>
#include <vector>

namespace hyperfold::sdk {

/// What a kernel's `assess` returns: `accepted`, or the reason for leaving the call to others.
using Rejection = const char*;
inline constexpr Rejection accepted = nullptr;

constexpr hf_operand input(const char* name, hf_kind kind, const char* axes = nullptr,
                           std::uint32_t dtype_rule = HF_RULE_COMMON) {
  return {sizeof(hf_operand), kind, HF_READ, dtype_rule, name, axes};
}

constexpr hf_operand output(const char* name, hf_kind kind, const char* axes = nullptr,
                            std::uint32_t dtype_rule = HF_RULE_COMMON) {
  return {sizeof(hf_operand), kind, HF_WRITE, dtype_rule, name, axes};
}

constexpr hf_attribute integer_attribute(const char* name, Index fallback = 0) {
  return {sizeof(hf_attribute), HF_INTEGER, name, {fallback, 0, nullptr, 0}};
}

constexpr hf_attribute real_attribute(const char* name, double fallback = 0) {
  return {sizeof(hf_attribute), HF_REAL, name, {0, fallback, nullptr, 0}};
}

constexpr hf_attribute integers_attribute(const char* name) {
  return {sizeof(hf_attribute), HF_INTEGERS, name, {}};
}

/// `operands` has a bit for each operand that the requirement is about.
constexpr hf_requirement requirement(std::uint32_t kind, std::uint32_t operands,
                                     std::uint32_t purpose, std::uint32_t enforcement,
                                     const char* note) {
  return {sizeof(hf_requirement), kind, operands, purpose, enforcement, 0, note};
}

constexpr hf_parameter parameter(const char* name, Index value, const char* description) {
  return {sizeof(hf_parameter), 0, name, description, nullptr, static_cast<double>(value)};
}

/// See hf_contract. `infer` may throw.
struct Contract {
  const char* operation = nullptr;
  std::vector<hf_operand> operands{};
  std::vector<hf_attribute> attributes{};
  void (*infer)(hf_view* views, const hf_value* attributes) = nullptr;
  std::uint32_t flags = 0;
  const char* shape_hint = nullptr;
  std::vector<hf_requirement> requirements{};
  const char* note = nullptr;
};

/// See hf_algorithm.
struct Algorithm {
  const char* name = nullptr;
  const char* work = nullptr;
  const char* space = nullptr;
  std::uint32_t stability = HF_STABILITY_UNKNOWN;
  std::uint32_t reduction_order = HF_ORDER_UNKNOWN;
  std::uint32_t precision = HF_PRECISION_NATIVE;
  const char* note = nullptr;
  std::vector<hf_parameter> parameters{};

  bool says_anything() const {
    return name != nullptr || work != nullptr || space != nullptr || note != nullptr ||
           stability != HF_STABILITY_UNKNOWN || reduction_order != HF_ORDER_UNKNOWN ||
           precision != HF_PRECISION_NATIVE || !parameters.empty();
  }
};

namespace detail {

template <class Kernel, class Run = decltype(&Kernel::run)>
struct Entry;

template <class Kernel, class... Parameters>
struct Entry<Kernel, void (*)(const Call&, Parameters...)> {
  static constexpr std::array formats{OperandTraits<Parameters>::format...};
  static constexpr bool loops_itself = (OperandTraits<Parameters>::is_batch || ...);
  static_assert(((OperandTraits<Parameters>::is_batch == loops_itself) && ...),
                "either every operand is a Batch or none is");

  static constexpr auto first_views = [] {
    std::array<int, sizeof...(Parameters)> firsts{};
    int operand = 0;
    int view = 0;
    ((firsts[operand++] = view, view += OperandTraits<Parameters>::view_count), ...);
    return firsts;
  }();

  template <std::size_t... I>
  static void invoke(const hf_call* call, Index item, std::index_sequence<I...>) {
    Kernel::run(Call(call), OperandTraits<Parameters>::get(call->views + first_views[I], item)...);
  }

  static hf_status run(const hf_call* call) noexcept {
    constexpr std::index_sequence_for<Parameters...> operands;
    Index item = -1;
    try {
      if constexpr (loops_itself) {
        invoke(call, call->batch_count, operands);
      } else {
        for (item = 0; item < call->batch_count; ++item) {
          invoke(call, item, operands);
        }
      }
      return HF_OK;
    } catch (...) {
      call->error->batch_index = item;
      return record_exception(call->error);
    }
  }
};

template <class Kernel>
hf_status assess(const hf_call* call, hf_assessment* assessment) noexcept {
  Rejection reason = accepted;
  const hf_status status =
      guard(call->error, [&] { reason = Kernel::assess(Call(call), *assessment); });
  return reason == accepted ? status : hf_fail(call->error, HF_UNSUPPORTED, reason);
}

template <class Kernel>
hf_status prepare(const hf_call* call, void** state) noexcept {
  return guard(call->error,
               [&] { *state = std::make_unique<typename Kernel::State>(Call(call)).release(); });
}

}  // namespace detail

/// Collects tables, and keeps alive all that they point to. Strings must be literals.
class Registry {
 public:
  /// Given to the kernels and converters that are added from now on.
  std::uint32_t backend = HF_CPU_SCALAR;
  std::int32_t rank = 0;
  /// Added to the flags of the contracts that are added from now on.
  std::uint32_t contract_flags = 0;

  explicit Registry(const hf_plugin& identity) : plugin_(identity) {}

  const Contract& add_contract(Contract declaration) {
    Contract& kept = keep(std::move(declaration));
    kept.flags |= contract_flags;
    const auto infer = [](const hf_inference* inference) {
      return guard(inference->error, [&] {
        static_cast<const Contract*>(inference->data)
            ->infer(inference->views, inference->attributes);
      });
    };
    contracts_.push_back({sizeof(hf_contract), kept.flags, kept.operation, kept.operands.data(),
                          kept.operands.size(), kept.attributes.data(), kept.attributes.size(),
                          kept.infer != nullptr ? +infer : nullptr, &kept, kept.shape_hint,
                          kept.requirements.data(), kept.requirements.size(), kept.note});
    return kept;
  }

  /// Adds a kernel that is written against the C ABI. Fills in its size, backend and rank.
  void add_kernel(hf_kernel kernel, const Algorithm& algorithm) {
    kernel.struct_size = sizeof(hf_kernel);
    kernel.backend = backend;
    kernel.rank += rank;
    if (algorithm.name != nullptr) {
      kernel.name = algorithm.name;
    }
    if (algorithm.says_anything()) {
      const auto& parameters = keep(algorithm.parameters);
      kernel.algorithm = &keep(hf_algorithm{
          sizeof(hf_algorithm), algorithm.stability, algorithm.precision, algorithm.reduction_order,
          algorithm.work, algorithm.space, algorithm.note, parameters.data(), parameters.size()});
    }
    kernels_.push_back(kernel);
  }

  /// Adds a struct with `static void run(const Call&, operands...)`, whose parameter types (see
  /// operands.hpp) declare the formats. It may also have `static Rejection assess(const Call&,
  /// hf_assessment&)`, a `static constexpr int rank` that is added to the registry's, further
  /// `flags`, and a type `State`, which is constructed from a Call when the kernel is prepared; see
  /// Call::state.
  template <class Kernel>
  void add_kernel(const char* operation, const Algorithm& algorithm = {}) {
    using Entry = detail::Entry<Kernel>;
    hf_kernel kernel{};
    kernel.flags = HF_TAKES_BATCHES;
    kernel.operation = operation;
    kernel.formats = Entry::formats.data();
    kernel.format_count = Entry::formats.size();
    kernel.run = Entry::run;
    if constexpr (requires { &Kernel::assess; }) {
      kernel.assess = detail::assess<Kernel>;
    }
    if constexpr (requires { typename Kernel::State; }) {
      kernel.prepare = detail::prepare<Kernel>;
      kernel.release = [](void*, void* state) { delete static_cast<Kernel::State*>(state); };
    }
    if constexpr (requires { Kernel::flags; }) {
      kernel.flags |= Kernel::flags;
    }
    if constexpr (requires { Kernel::rank; }) {
      kernel.rank = Kernel::rank;
    }
    add_kernel(kernel, algorithm);
  }

  /// Adds a kernel for programs; see HF_RUNS_PROGRAMS. It is a struct as above, with `State` and
  /// `assess`, and its `run` takes only the Call.
  template <class Kernel>
  void add_program_kernel(const char* name, std::uint32_t flags = 0) {
    add_kernel({.flags = HF_RUNS_PROGRAMS | HF_TAKES_BATCHES | flags,
                .name = name,
                .run =
                    [](const hf_call* call) {
                      return guard(call->error, [&] { Kernel::run(Call(call)); });
                    },
                .assess = detail::assess<Kernel>,
                .prepare = detail::prepare<Kernel>,
                .release = [](void*, void* state) { delete static_cast<Kernel::State*>(state); }},
               {});
  }

  /// Adds Kernel<T> for each T of a list.
  template <template <class> class Kernel, class... T>
  void add_kernels(Types<T...>, const char* operation, const Algorithm& algorithm = {}) {
    (add_kernel<Kernel<T>>(operation, algorithm), ...);
  }

  /// Adds a converter, which copies `call.view(0)` to `call.view(1)` in the backend's memory.
  template <void (*Convert)(const Call&)>
  void add_converter(hf_dtype source, hf_dtype target, std::uint32_t flags) {
    const auto run = [](const hf_call* call) {
      return guard(call->error, [&] { Convert(Call(call)); });
    };
    const hf_location location = backend == HF_CUDA ? HF_CUDA_DEVICE : HF_PAGEABLE_HOST;
    converters_.push_back(
        {sizeof(hf_converter), flags, source, target, location, location, rank, 0, run, nullptr});
  }

  /// See hf_plugin.open_driver.
  void set_driver(decltype(hf_plugin::open_driver) open) { plugin_.open_driver = open; }

  /// Declares an operation for nested calls, and returns its index for hf_request.import.
  std::uint32_t add_import(const char* operation) {
    imports_.push_back(operation);
    return static_cast<std::uint32_t>(imports_.size() - 1);
  }

  /// Gives each context its own Instance, which kernels find in hf_call.instance.
  template <class Instance>
  void set_instance() {
    plugin_.create = [](void** instance, hf_error* error) {
      return guard(error, [&] { *instance = new Instance(); });
    };
    plugin_.destroy = [](void* instance) { delete static_cast<Instance*>(instance); };
  }

  /// Stores a value for as long as the registry lives.
  template <class T>
  T& keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  /// Valid until the registry is next changed.
  const hf_plugin& descriptor() {
    plugin_.contracts = contracts_.data();
    plugin_.contract_count = contracts_.size();
    plugin_.kernels = kernels_.data();
    plugin_.kernel_count = kernels_.size();
    plugin_.converters = converters_.data();
    plugin_.converter_count = converters_.size();
    plugin_.imports = imports_.data();
    plugin_.import_count = imports_.size();
    return plugin_;
  }

 private:
  hf_plugin plugin_;
  std::vector<hf_contract> contracts_;
  std::vector<hf_kernel> kernels_;
  std::vector<hf_converter> converters_;
  std::vector<const char*> imports_;
  std::vector<std::shared_ptr<void>> kept_;
};

/// The body of the entry function; see HYPERFOLD_PLUGIN.
template <void (*Fill)(Registry&)>
const hf_plugin* publish(const hf_plugin& identity) noexcept {
  try {
    // Never destroyed: other threads may be inside kernels while the process exits.
    static const hf_plugin* const descriptor = [&] {
      auto registry = std::make_unique<Registry>(identity);
      Fill(*registry);
      return &registry.release()->descriptor();
    }();
    return descriptor;
  } catch (...) {
    return nullptr;
  }
}

}  // namespace hyperfold::sdk
