#include "dispatch/adaptation.hpp"
#include "dispatch/budget.hpp"
#include "dispatch/dispatch.hpp"
#include "message.hpp"

namespace hyperfold::detail {
namespace {

hf_status decline(hf_error& error, const char* reason) {
  return hf_fail(&error, HF_UNSUPPORTED, reason);
}

/// Returns `status` if it is HF_OK or lets another kernel try. Throws any other failure.
hf_status refusal(hf_status status, const hf_error& error) {
  if (status != HF_OK && status != HF_UNSUPPORTED && status != HF_OVER_BUDGET) {
    throw Error(kind_of(status), message_of(error));
  }
  return status;
}

bool is_running(const Kernel& kernel, const Scope* scope) {
  for (; scope != nullptr; scope = scope->parent) {
    if (scope->kernel == &kernel) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Dispatch::select() {
  call_.packs = false;
  call_.prepared = false;
  if ((scope_.choices == nullptr || !select_for_plan()) &&
      !select_among([](const Kernel*) { return true; })) {
    fail_without_kernel();
  }
  estimate_work();
}

bool Dispatch::select_for_plan() {
  const Choices& choices = *scope_.choices;
  if (!choices.complete) {
    return scope_.parent == nullptr && select_among([&](const Kernel* kernel) {
             return std::ranges::count(choices.preferred_plugins, kernel->plugin->identity.id) > 0;
           });
  }
  const std::span<const Choices::Held> held = choices.find(choice_key());
  const auto is_held = [&](const Kernel* kernel) {
    return std::ranges::count(held, kernel, &Choices::Held::kernel) > 0;
  };
  if (held.empty()) {
    return false;
  }
  if (!select_among(is_held)) {
    // The plan's kernels accepted packed operands during planning, so retry with packed copies.
    call_.packs = true;
    if (!select_among(is_held)) {
      call_.packs = false;
      return false;
    }
  }
  call_.prepared = true;
  call_.state = std::ranges::find(held, call_.kernel, &Choices::Held::kernel)->state;
  return true;
}

template <class Filter>
bool Dispatch::select_among(const Filter& is_eligible) {
  call_.kernel = nullptr;
  ErrorRecord error;
  for (const Kernel* kernel : operation_.candidates[shape().principal()]) {
    // Assessments can only lower ranks, so nothing further down the list can win.
    if (call_.kernel != nullptr &&
        (kernel->plugin->precedence != call_.kernel->plugin->precedence ||
         kernel->declared.rank <= call_.needs.rank)) {
      break;
    }
    hf_assessment needs;
    unsigned adapted = 0;
    if (kernel->compute_dtype == call_.compute_dtype && kernel->serves(call_.device != no_device) &&
        is_eligible(kernel) && admit(*kernel, needs, adapted, error) == HF_OK &&
        (call_.kernel == nullptr || needs.rank > call_.needs.rank)) {
      call_.kernel = kernel;
      call_.needs = needs;
      call_.adapted = adapted;
    }
  }
  return call_.kernel != nullptr;
}

void Dispatch::estimate_work() {
  if (call_.needs.work < 0) {
    call_.needs.work = call_.kernel->work.evaluate(call_.views.data(), attributes_.data());
  }
  // Count at least one unit of work per element. That also bounds a piece's converted copies.
  Index largest = 1;
  for (const hf_view& view : call_.views) {
    largest = std::max(largest, element_count(view));
  }
  call_.needs.work = std::max(static_cast<double>(largest), call_.needs.work);
}

hf_status Dispatch::admit(const Kernel& kernel, hf_assessment& needs, unsigned& adapted,
                          hf_error& error) {
  if (const hf_status status = consider(kernel, needs, adapted, error); status != HF_OK) {
    return status;
  }
  const ResourceLimits& limits = scope_.limits();
  Footprint footprint{needs.lanes, needs.pairs};
  if (limits.max_scratch_bytes || (scope_.choices != nullptr && !scope_.choices->complete))
      [[unlikely]] {
    // Choose this kernel temporarily: only then can its nested calls and copies be counted.
    const auto chosen = std::tuple(call_.kernel, call_.needs, call_.adapted);
    std::tie(call_.kernel, call_.needs, call_.adapted) = std::tuple(&kernel, needs, adapted);
    estimate_work();
    const hf_status status = as_status(error, [&] {
      const hf_assessment whole = assess_whole();
      footprint = {whole.lanes, whole.pairs, whole.scratch_bytes};
    });
    std::tie(call_.kernel, call_.needs, call_.adapted) = chosen;
    scope_.kernel = call_.kernel;
    if (status != HF_OK) {
      return refusal(status, error);
    }
  }
  return fits(footprint, limits)
             ? HF_OK
             : hf_fail(&error, HF_OVER_BUDGET, describe_excess(footprint, limits).c_str());
}

hf_status Dispatch::consider(const Kernel& kernel, hf_assessment& needs, unsigned& adapted,
                             hf_error& error, std::uint32_t flags) {
  if (!kernel.serves(call_.device != no_device)) {
    return decline(error, kernel.on_device()
                              ? "it runs on a device, and the operands are on the host"
                              : "it runs on the host, and the operands are on a device");
  }
  if (is_running(kernel, scope_.parent)) {
    return decline(error, "it is already running further up this chain of calls");
  }
  if (find_adaptations(kernel, adapted, error) != HF_OK) {
    return HF_UNSUPPORTED;
  }
  needs = {sizeof(hf_assessment), kernel.declared.rank, -1, -1, 1, 1, 0, 0};
  if (kernel.declared.assess == nullptr) {
    return HF_OK;
  }

  scope_.kernel = &kernel;
  Frame frame(scope_);
  const auto assess = [&](const Views& views) {
    hf_call call = kernel_call(kernel, views, frame, scope_.threads, error);
    call.flags = flags;
    if ((kernel.declared.flags & HF_TAKES_BATCHES) != 0) {
      // The piece size depends on the assessment, so it is known only once the kernel is chosen.
      call.batch_count = &kernel == call_.kernel
                             ? std::min(schedule().piece_size, call_.fold.inner_extent())
                             : call_.fold.inner_extent();
    }
    error.message[0] = '\0';
    return call_plugin(error, kernel.declared.assess, &call, &needs);
  };
  const hf_status status =
      adapted == 0 ? assess(call_.views) : assess(kernel_views(kernel, adapted));
  scope_.kernel = call_.kernel;
  needs.rank = std::min(needs.rank, kernel.declared.rank);
  needs.batch_grain = std::clamp<Index>(needs.batch_grain, 1, Index{1} << 40);
  return refusal(status, error);
}

hf_status Dispatch::find_adaptations(const Kernel& kernel, unsigned& adapted,
                                     hf_error& error) const {
  for (std::size_t index = 0; index < call_.views.size(); ++index) {
    const hf_view& view = call_.views[index];
    const hf_format format = format_of(kernel, index);
    if (has_format(view, format)) [[likely]] {
      continue;
    }
    if (!holds(format.dtype, view.dtype)) {
      return decline(error, "an operand's dtype does not fit the kernel's without loss");
    }
    const Catalogue& catalogue = scope_.context.catalogue;
    const hf_view stand_in = adapted_view(view, format);
    if ((format.access != HF_WRITE && catalogue.find_converter(view, stand_in) == nullptr) ||
        (format.access != HF_READ && catalogue.find_converter(stand_in, view) == nullptr)) {
      return decline(error, "no loaded plug-in converts an operand to the kernel's format");
    }
    adapted |= 1U << index;
  }
  return HF_OK;
}

Views Dispatch::kernel_views(const Kernel& kernel, unsigned adapted) const {
  Views views = call_.views;
  for (std::size_t index = 0; index < views.size(); ++index) {
    if ((adapted >> index & 1U) != 0) {
      views[index] = adapted_view(views[index], format_of(kernel, index));
    }
  }
  return views;
}

std::vector<RejectedKernel> Dispatch::rejections(std::vector<RejectedKernel>* over_budget) {
  std::vector<RejectedKernel> rejected;
  for (const Kernel* kernel : operation_.candidates[shape().principal()]) {
    if (kernel == call_.kernel || kernel->compute_dtype != call_.compute_dtype) {
      continue;
    }
    hf_assessment needs;
    unsigned adapted = 0;
    ErrorRecord error;
    const hf_status status = admit(*kernel, needs, adapted, error);
    std::string reason;
    if (status != HF_OK || call_.kernel == nullptr) {
      reason = message_of(error);
    } else if (kernel->plugin->precedence != call_.kernel->plugin->precedence) {
      reason = kernel->plugin->precedence == Precedence::Fallback
                   ? "it is a fallback"
                   : "an explicitly loaded plug-in accepted the call";
    } else if (needs.rank > call_.needs.rank) {
      reason = "the plan keeps to the plug-ins that it had";
    } else {
      reason = concat("its rank is ", needs.rank, " against ", call_.needs.rank);
    }
    auto& list = status == HF_OVER_BUDGET && over_budget != nullptr ? *over_budget : rejected;
    list.push_back({kernel->plugin->identity.id, kernel->name, reason});
  }
  return rejected;
}

void Dispatch::fail_without_kernel() {
  std::vector<RejectedKernel> over_budget;
  const std::vector<RejectedKernel> others = rejections(&over_budget);
  // List the exceeded limits first, since a nested call's message may be truncated.
  std::vector<std::string> reasons;
  for (const auto& list : {over_budget, others}) {
    for (const auto& [plugin, kernel, reason] : list) {
      reasons.push_back(concat(plugin, " (", kernel, "): ", reason));
    }
  }
  if (!over_budget.empty()) {
    if (scope_.parent == nullptr) {
      throw OverBudget(join(reasons, "; "));
    }
    fail(ErrorKind::ResourceLimit, join(reasons, "; "));
  }
  if (call_.device != no_device &&
      std::ranges::none_of(operation_.kernels, [](const Kernel* k) { return k->serves(true); })) {
    fail(ErrorKind::NoKernel, "it has no CUDA form; copy the operands to the host");
  }
  if (!reasons.empty()) {
    fail(ErrorKind::NoKernel, "every kernel declined: ", join(reasons, "; "));
  }
  std::vector<std::string_view> offered;
  for (const Kernel* kernel : operation_.kernels) {
    if (std::ranges::count(offered, dtype_name(kernel->compute_dtype)) == 0) {
      offered.push_back(dtype_name(kernel->compute_dtype));
    }
  }
  fail(ErrorKind::NoKernel, "no loaded plug-in has a kernel that takes ",
       dtype_name(shape().principal()), " and computes in ", dtype_name(call_.compute_dtype),
       offered.empty() ? "" : "; there are kernels that compute in ", join(offered));
}

}  // namespace hyperfold::detail
