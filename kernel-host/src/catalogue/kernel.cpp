#include "catalogue/kernel.hpp"

#include "catalogue/plugin.hpp"
#include "catalogue/table.hpp"
#include "error_record.hpp"

namespace hyperfold::detail {
namespace {

bool kind_fits(hf_kind offered, const OperandContract& operand, int rank) {
  if (offered == operand.kind) {
    return true;
  }
  if (offered == HF_ARRAY) {
    return operand.view_count == 1;
  }
  return operand.kind == HF_ARRAY && offered <= HF_MATRIX &&
         offered - HF_SCALAR == static_cast<hf_kind>(rank);
}

std::string form_text(hf_kind kind, hf_access access) {
  constexpr std::array kinds{"HF_ARRAY",  "HF_SCALAR", "HF_VECTOR",
                             "HF_MATRIX", "HF_LU",     "HF_EIGEN"};
  constexpr std::array accesses{"HF_READ", "HF_WRITE", "HF_READ_WRITE"};
  return concat(kind < kinds.size() ? kinds[kind] : "of unknown kind", " and ",
                access < accesses.size() ? accesses[access] : "of unknown access");
}

}  // namespace

Kernel::Kernel(const hf_kernel& declaration, std::vector<hf_format> operand_formats,
               const Contract& its_contract, const Plugin& owner)
    : declared(declaration),
      contract(&its_contract),
      plugin(&owner),
      name(declared.name != nullptr ? declared.name : "unnamed") {
  if (declared.run == nullptr) {
    reject(title(), " has a null run callback");
  }
  if ((declared.prepare == nullptr) != (declared.release == nullptr)) {
    reject(title(), " has a null prepare or release callback; expected both or neither");
  }
  if (declared.backend > HF_CUDA || declared.compute_dtype >= dtype_count) {
    reject(title(), " has an unknown backend or compute dtype");
  }
  check_unused(declared.flags, HF_TAKES_BATCHES | HF_ANY_LOCATION | HF_TAKES_OUTER_AXES,
               declared.reserved, "a kernel");
  if (operand_formats.size() != contract->operands.size()) {
    reject(title(), " has ", operand_formats.size(), " formats but the contract has ",
           contract->operands.size(), " operands");
  }
  for (std::size_t index = 0; index < operand_formats.size(); ++index) {
    add_format(operand_formats[index], contract->operands[index]);
  }
  if ((declared.flags & HF_TAKES_OUTER_AXES) != 0 &&
      (contract->can_fail || (declared.flags & HF_TAKES_BATCHES) == 0 ||
       std::ranges::any_of(formats, [](const hf_format& f) { return f.layout != HF_STRIDED; }))) {
    reject(title(), " takes outer axes, which needs HF_TAKES_BATCHES, strided formats and a ",
           "contract with no checked requirement");
  }
  principal = principal_dtype(*contract, [this](std::size_t view) { return formats[view].dtype; });
  compute_dtype = declared.compute_dtype != HF_NO_DTYPE ? declared.compute_dtype
                                                        : sdk::compute_dtype(principal);
  check_dtypes();
  if (declared.algorithm != nullptr) {
    read_algorithm();
  }
}

void Kernel::add_format(const hf_format& format, const OperandContract& operand) {
  if (format.dtype == HF_NO_DTYPE || format.dtype >= dtype_count || format.layout > HF_STRIDED ||
      format.flags > (HF_CONJUGATE | HF_SPLIT)) {
    reject(title(), ": ", operand.name, " has an unknown dtype, layout or flag");
  }
  if ((format.flags & HF_SPLIT) != 0 && !sdk::is_complex_dtype(format.dtype)) {
    reject(title(), ": ", operand.name, " is split but not complex");
  }
  if (!kind_fits(format.kind, operand, contract->views[operand.first_view].rank) ||
      format.access != operand.access) {
    reject(title(), " does not fit its contract: ", operand.name, " is ",
           form_text(format.kind, format.access), "; expected ",
           form_text(operand.kind, operand.access));
  }
  for (std::size_t part = 0; part < operand.view_count; ++part) {
    formats.push_back(format);
    if (operand.kind == HF_LU && part > 0) {
      formats.back().dtype = HF_INT64;
      formats.back().flags = 0;
    }
  }
}

void Kernel::check_dtypes() const {
  for (std::size_t index = 0; index < formats.size(); ++index) {
    const ViewContract& view = contract->views[index];
    const hf_dtype ruled = apply_rule(view.dtype_rule, principal);
    const hf_dtype offered = formats[index].dtype;
    // A kernel may specialise in a narrower input, and write a wider output for the host to round.
    const bool fits = view.access == HF_READ
                          ? holds(ruled, offered)
                          : holds(offered, ruled) &&
                                sdk::is_complex_dtype(offered) == sdk::is_complex_dtype(ruled);
    if (ruled != HF_NO_DTYPE && !fits) {
      reject(title(), " does not fit its contract: ", view.name, " is ", dtype_name(offered),
             "; expected ", dtype_name(ruled));
    }
  }
}

void Kernel::read_algorithm() {
  algorithm = read_struct<hf_algorithm>(declared.algorithm, "algorithm");
  if (algorithm.stability > HF_STABILITY_NOT_GUARANTEED ||
      algorithm.precision > HF_PRECISION_MIXED ||
      algorithm.reduction_order > HF_ORDER_LIBRARY_DEFINED) {
    reject(title(), " has an unknown stability, precision or reduction order");
  }
  parameters = read_table(algorithm.parameters, algorithm.parameter_count, "parameter");
  for (const hf_parameter& parameter : parameters) {
    if (parameter.name == nullptr) {
      reject(title(), " has a parameter without a name");
    }
    check_unused(0, 0, parameter.reserved, "a parameter");
  }
  if (algorithm.work != nullptr) {
    work = Formula(algorithm.work, *contract);
  }
  if (algorithm.space != nullptr) {
    space = Formula(algorithm.space, *contract);
  }
}

bool Kernel::duplicates(const Kernel& other) const {
  return contract == other.contract && compute_dtype == other.compute_dtype && name == other.name &&
         declared.backend == other.declared.backend &&
         std::ranges::equal(formats, other.formats, [](const hf_format& a, const hf_format& b) {
           return a.dtype == b.dtype && a.layout == b.layout && a.flags == b.flags;
         });
}

void Kernel::release(void* state) const noexcept {
  if (declared.release != nullptr) {
    ErrorRecord unheard;
    sdk::guard(&unheard, [&] { declared.release(plugin->instance, state); });
  }
}

std::string Kernel::title() const {
  return concat("kernel \"", name, "\" for ", contract->id.canonical());
}

}  // namespace hyperfold::detail
