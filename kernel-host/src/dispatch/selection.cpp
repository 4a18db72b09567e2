// Choosing a kernel, and saying why.
#include "dispatch/adaptation.hpp"
#include "dispatch/dispatch.hpp"
#include "message.hpp"

namespace hyperfold::detail {
namespace {

bool decline(hf_error& error, const char* reason) {
  hf_fail(&error, HF_UNSUPPORTED, reason);
  return false;
}

bool is_running(const Kernel& kernel, const Scope* scope) {
  for (; scope != nullptr; scope = scope->parent) {
    if (scope->kernel == &kernel) {
      return true;
    }
  }
  return false;
}

Index to_index(double value) { return static_cast<Index>(std::min(value, 0x1p62)); }

}  // namespace

void Dispatch::select() {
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
        consider(*kernel, needs, adapted, error) &&
        (call_.kernel == nullptr || needs.rank > call_.needs.rank)) {
      call_.kernel = kernel;
      call_.needs = needs;
      call_.adapted = adapted;
    }
  }
  if (call_.kernel == nullptr) {
    fail_without_kernel();
  }
  if (call_.needs.work < 0) {
    call_.needs.work = call_.kernel->work.evaluate(call_.views.data(), attributes_.data());
  }
  // No kernel does less than touch its operands, and this bounds a piece's adapted copies.
  Index largest = 1;
  for (const hf_view& view : call_.views) {
    largest = std::max(largest, element_count(view));
  }
  call_.needs.work = std::max(static_cast<double>(largest), call_.needs.work);
}

bool Dispatch::consider(const Kernel& kernel, hf_assessment& needs, unsigned& adapted,
                        hf_error& error, std::uint32_t flags) {
  if (!kernel.serves(call_.device != no_device)) {
    return decline(error, kernel.on_device()
                              ? "it runs on a device, and the operands are on the host"
                              : "it runs on the host, and the operands are on a device");
  }
  if (is_running(kernel, scope_.parent)) {
    return decline(error, "it is already running further up this chain of calls");
  }
  if (!find_adaptations(kernel, adapted, error)) {
    return false;
  }
  needs = {sizeof(hf_assessment), kernel.declared.rank, -1, -1, 1, 1, 0, 0};
  if (kernel.declared.assess == nullptr) {
    return true;
  }

  scope_.kernel = &kernel;
  Frame frame(scope_);
  const auto assess = [&](const Views& views) {
    hf_call call = kernel_call(kernel, views, frame, scope_.threads, error);
    call.flags = flags;
    if ((kernel.declared.flags & HF_TAKES_BATCHES) != 0) {
      // The size of a piece follows from the assessment, so it is known only the second time.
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
  if (status != HF_OK && status != HF_UNSUPPORTED) {
    throw Error(kind_of(status), message_of(error));
  }
  needs.rank = std::min(needs.rank, kernel.declared.rank);
  needs.batch_grain = std::clamp<Index>(needs.batch_grain, 1, Index{1} << 40);
  return status == HF_OK;
}

bool Dispatch::find_adaptations(const Kernel& kernel, unsigned& adapted, hf_error& error) const {
  for (std::size_t index = 0; index < call_.views.size(); ++index) {
    const hf_view& view = call_.views[index];
    const hf_format& format = kernel.formats[index];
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
  return true;
}

Views Dispatch::kernel_views(const Kernel& kernel, unsigned adapted) const {
  Views views = call_.views;
  for (std::size_t index = 0; index < views.size(); ++index) {
    if ((adapted >> index & 1U) != 0) {
      views[index] = adapted_view(views[index], kernel.formats[index]);
    }
  }
  return views;
}

std::vector<RejectedKernel> Dispatch::rejections() {
  std::vector<RejectedKernel> rejected;
  for (const Kernel* kernel : operation_.candidates[shape().principal()]) {
    if (kernel == call_.kernel || kernel->compute_dtype != call_.compute_dtype) {
      continue;
    }
    hf_assessment needs;
    unsigned adapted = 0;
    ErrorRecord error;
    std::string reason;
    if (!consider(*kernel, needs, adapted, error) || call_.kernel == nullptr) {
      reason = message_of(error);
    } else if (kernel->plugin->precedence != call_.kernel->plugin->precedence) {
      reason = kernel->plugin->precedence == Precedence::Fallback
                   ? "it is a fallback"
                   : "an explicitly loaded plug-in accepted the call";
    } else {
      reason = concat("its rank is ", needs.rank, " against ", call_.needs.rank);
    }
    rejected.push_back({kernel->plugin->identity.id, kernel->name, reason});
  }
  return rejected;
}

void Dispatch::fail_without_kernel() {
  std::vector<std::string> reasons;
  for (const RejectedKernel& rejected : rejections()) {
    reasons.push_back(concat(rejected.plugin, " (", rejected.kernel, "): ", rejected.reason));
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

hf_assessment Dispatch::assessment() const {
  const Schedule plan = schedule();
  double bytes = call_.needs.scratch_bytes >= 0
                     ? static_cast<double>(call_.needs.scratch_bytes)
                     : call_.kernel->space.evaluate(call_.views.data(), attributes_.data()) *
                           static_cast<double>(sdk::dtype_size(call_.compute_dtype));
  for (std::size_t index = 0; index < call_.views.size(); ++index) {
    if ((call_.adapted >> index & 1U) != 0) {
      const Index items = call_.views[index].batch_stride == 0
                              ? 1
                              : std::min(plan.piece_size, call_.fold.inner_extent());
      bytes += static_cast<double>(element_count(call_.views[index]) * items *
                                   sdk::dtype_size(call_.kernel->formats[index].dtype));
    }
  }
  hf_assessment result = call_.needs;
  result.scratch_bytes = to_index(bytes * static_cast<double>(plan.outer_threads));
  result.threads = std::max(plan.outer_threads, std::min(plan.inner_threads, call_.needs.threads));
  return result;
}

Explanation Dispatch::explain() {
  Explanation explanation;
  ErrorRecord error;
  hf_assessment detailed;
  scope_.children = &explanation.children;
  const bool accepted = consider(*call_.kernel, detailed, call_.adapted, error, HF_ASSESS_CHILDREN);
  scope_.children = nullptr;
  if (!accepted) {
    throw Error(ErrorKind::NoKernel, message_of(error));
  }
  call_.needs.scratch_bytes = detailed.scratch_bytes;
  call_.needs.threads = detailed.threads;

  const hf_assessment needs = assessment();
  explanation.operation = contract().id.canonical();
  explanation.plugin = call_.kernel->plugin->identity.id;
  explanation.kernel = call_.kernel->name;
  explanation.backend = BackendKind{call_.kernel->declared.backend};
  explanation.compute_dtype = DType{call_.compute_dtype};
  explanation.threads = needs.threads;
  explanation.numa_node = call_.numa_node;
  explanation.cuda_device = call_.device;
  explanation.scratch_bytes = needs.scratch_bytes;
  explanation.rejected = rejections();
  for (std::size_t index = 0; index < call_.views.size(); ++index) {
    if (const hf_view& given = shape().views()[index];
        call_.device != no_device && (!is_device(given.location) || given.device != call_.device)) {
      explanation.adaptations.push_back(
          concat(contract().views[index].name, ": through a copy on device ", call_.device));
    }
    if ((call_.adapted >> index & 1U) != 0) {
      explanation.adaptations.push_back(
          concat(contract().views[index].name, ": ",
                 describe_adaptation(call_.views[index], call_.kernel->formats[index])));
    }
  }
  // A composition does no arithmetic itself, so its children say where the work is done.
  for (const Explanation& child : explanation.children) {
    explanation.backend = std::max(explanation.backend, child.backend);
  }
  return explanation;
}

}  // namespace hyperfold::detail
