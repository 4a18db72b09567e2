#pragma once

#include <hyperfold/plugin.h>

#include <array>
#include <hyperfold/operation_id.hpp>
#include <hyperfold/tensor.hpp>
#include <span>
#include <string>
#include <vector>

namespace hyperfold::detail {

class KeptStates;
struct OperationEntry;
struct Plugin;

inline constexpr std::size_t max_attributes = 16;
inline constexpr std::size_t max_axis_names = max_views * HF_MAX_CORE_RANK;
inline constexpr int no_axis = -1;

struct ViewContract {
  std::string name;
  hf_access access = HF_READ;
  std::uint32_t dtype_rule = HF_RULE_ANY;
  int rank = 0;
  /// For each core axis, its index in Contract::axis_names, or no_axis.
  std::array<int, HF_MAX_CORE_RANK> axes{no_axis, no_axis, no_axis, no_axis};
  /// A bit for each core axis that may be absent; at most one for an input.
  unsigned optional_axes = 0;

  /// The fewest axes that an input may have.
  int least_rank() const { return rank - (optional_axes != 0 ? 1 : 0); }
};

struct OperandContract {
  std::string name;
  hf_kind kind = HF_ARRAY;
  hf_access access = HF_READ;
  std::size_t first_view = 0;
  std::size_t view_count = 1;
};

/// A validated contract, with its axis names resolved to indices.
struct Contract {
  /// Throws if the declaration is malformed.
  Contract(const hf_contract& declaration, const Plugin& plugin);

  /// The contract that a kernel implies when its operation has none.
  static Contract implied_by(const hf_kernel& kernel, std::span<const hf_format> formats,
                             const Plugin& plugin);

  OperationId id;
  const Plugin* owner;
  hf_contract declared;
  std::vector<OperandContract> operands;
  std::vector<ViewContract> views;
  std::size_t input_count = 0;  // of views
  std::vector<std::string> axis_names;
  std::vector<hf_attribute> attributes;
  std::vector<hf_value> defaults;
  std::vector<hf_requirement> requirements;
  /// For a program: the operations that its steps call.
  std::vector<const OperationEntry*> program_operations;
  /// For a program, where those calls keep their prepared state.
  KeptStates* kept_states = nullptr;
  bool implied = false;
  bool can_fail = false;
  bool reads_outputs = false;

  std::size_t output_count() const { return views.size() - input_count; }

  OperandRole role_of(std::size_t operand) const {
    const std::size_t inputs =
        std::ranges::count(operands, hf_access{HF_READ}, &OperandContract::access);
    return operand < inputs ? input_role(operand) : output_role(operand - inputs);
  }

 private:
  void add_operand(const hf_operand& operand);
  ViewContract parse_axes(const hf_operand& operand, const std::string& name);
  int axis_index(const std::string& name);
};

/// The dtype that indexes an operation's kernels: the common dtype of the floating-point inputs, or
/// failing that of the outputs, or failing that the first view's. `dtype(i)` gives view i's.
template <class DTypeOfView>
hf_dtype principal_dtype(const Contract& contract, const DTypeOfView& dtype) {
  hf_dtype common = HF_NO_DTYPE;
  for (std::size_t view = 0; view < contract.views.size(); ++view) {
    if (view == contract.input_count && common != HF_NO_DTYPE) {
      break;
    }
    if (const hf_dtype next = dtype(view); sdk::is_floating_dtype(next)) {
      common = common == HF_NO_DTYPE ? next : sdk::common_dtype(common, next);
    }
  }
  if (common == HF_NO_DTYPE) {
    return dtype(0);
  }
  return (contract.declared.flags & HF_WIDEN_HALVES) != 0 ? sdk::compute_dtype(common) : common;
}

using sdk::apply_rule;

/// Whether `wide` holds every value of `narrow`.
constexpr bool holds(hf_dtype wide, hf_dtype narrow) {
  return wide == narrow || (sdk::is_floating_dtype(wide) && sdk::is_floating_dtype(narrow) &&
                            sdk::common_dtype(wide, narrow) == wide);
}

}  // namespace hyperfold::detail
