#include "dispatch/recent_call.hpp"

#include "dispatch/overlap.hpp"
#include "platform/per_thread.hpp"

namespace hyperfold::detail {
namespace {

/// Room for 128 calls of about 3 KB, which is several times what the longest composition makes.
constexpr int set_bits = 5;
constexpr std::size_t ways = 4;

/// Calls `word` with each integer of the cache key, apart from the operands, until it returns
/// false. The key holds all that kernel choice depends on, and no key is a prefix of another.
template <class Word>
bool spell(const Contract& contract, const Request& request, const Scope& scope, const Word& word) {
  // A plan's own call always has the plan's options.
  if (request.declaration != nullptr) {
    return word(-static_cast<Index>(scope.choices->serial)) && word(scope.threads);
  }
  if (!word(request.compute_dtype) || !word(scope.threads) || !word(request.batch_total) ||
      !word(scope.choices == nullptr ? 0 : static_cast<Index>(scope.choices->serial)) ||
      !spell_attributes(contract, request.attributes, word)) {
    return false;
  }
  // Selection passes over the kernels that are running further up.
  for (const Scope* above = scope.parent; above != nullptr; above = above->parent) {
    if (!word(reinterpret_cast<std::intptr_t>(above->kernel))) {
      return false;
    }
  }
  return word(-1);
}

}  // namespace

struct RecentCall::Set {
  std::array<std::unique_ptr<Entry>, ways> entries;
  std::size_t oldest = 0;
};

RecentCall::Set& RecentCall::set_for(std::uint64_t key) {
  using Table = std::array<Set, std::size_t{1} << set_bits>;
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  return platform::per_thread<Table>()[key * golden_ratio >> (64 - set_bits)];
}

RecentCall::RecentCall(const OperationEntry& operation, const Request& request, const Scope& scope,
                       std::span<const Tensor> inputs)
    : operation_(request.will_run && scope.work == nullptr ? operation.serial : 0) {
  // Hash the shapes too, or a composition's calls to one operation would all share one cache set.
  std::uint64_t extents = 0;
  if (scope.parent != nullptr) {
    for (const Tensor& input : inputs) {
      extents = extents * 31 + static_cast<std::uint64_t>(input.shape.back()) +
                static_cast<std::uint64_t>(input.strides.back()) * 7;
    }
  } else if (!inputs.empty() && !inputs[0].shape.empty()) {
    extents = static_cast<std::uint64_t>(inputs[0].shape.back());
  }
  const Kernel* caller = scope.parent == nullptr ? nullptr : scope.parent->kernel;
  const std::uint64_t plan = scope.choices == nullptr ? 0 : scope.choices->serial;
  Set& set = set_for(operation.serial + (plan << 7) + (extents << 12) +
                     reinterpret_cast<std::uintptr_t>(caller));
  for (const auto& entry : set.entries) {
    if (entry == nullptr || operation_ == 0) {
      break;
    }
    if (entry->operation != operation_ || entry->held || entry->input_count != inputs.size()) {
      continue;
    }
    const Index* expected = entry->request.data();
    if (entry->take(inputs, 0, 0) && spell(*operation.contract, request, scope,
                                           [&](Index word) { return word == *expected++; })) {
      entry_ = entry.get();
      entry_->held = true;
      return;
    }
  }
  claim(set, operation, request, scope);
}

[[gnu::noinline, gnu::flatten]] void RecentCall::claim(Set& set, const OperationEntry& operation,
                                                       const Request& request, const Scope& scope) {
  const auto is_vacant = [](const std::unique_ptr<Entry>& entry) {
    return entry == nullptr || (entry->operation == 0 && !entry->held);
  };
  std::size_t way = std::ranges::find_if(set.entries, is_vacant) - set.entries.begin();
  for (std::size_t tried = 0; way == ways && tried < ways; ++tried) {
    way = set.entries[set.oldest]->held ? ways : set.oldest;
    set.oldest = (set.oldest + 1) % ways;
  }
  std::unique_ptr<Entry>& entry = way < ways ? set.entries[way] : spare_;
  if (entry == nullptr) {
    entry = std::make_unique_for_overwrite<Entry>();
  }
  entry_ = entry.get();
  entry_->operation = 0;
  entry_->request.clear();
  spell(*operation.contract, request, scope, [this](Index word) {
    entry_->request.push_back(word);
    return true;
  });
  entry_->held = true;
}

bool RecentCall::Entry::take(std::span<const Tensor> tensors, std::size_t first_view,
                             std::size_t first_axis) {
  const Form* form = forms.data() + first_view;
  const Index* expected = axes.data() + first_axis;
  hf_view* view = resolution.views.data() + first_view;
  for (const Tensor& tensor : tensors) {
    const std::size_t rank = form->rank;
    const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
    if (tensor.rank() != rank || tensor.strides.size() != rank || tensor.dtype != form->dtype ||
        tensor.numa_node != form->numa_node || tensor.location != form->location ||
        tensor.conjugated != form->conjugated || tensor.weak != form->weak ||
        tensor.imaginary != nullptr || address == 0 || (address & form->misaligned_bits) != 0) {
      return false;
    }
    for (std::size_t axis = 0; axis < rank; ++axis, expected += 2) {
      if (tensor.shape[axis] != expected[0] || tensor.strides[axis] != expected[1]) {
        return false;
      }
    }
    view++->data = tensor.data;
    ++form;
  }
  return true;
}

bool RecentCall::take_outputs(std::span<const Tensor> outputs) {
  if (entry_->input_count + outputs.size() == entry_->resolution.views.size() &&
      std::ranges::none_of(outputs, &Tensor::read_only) &&
      entry_->take(outputs, entry_->input_count, entry_->output_axes)) {
    return true;
  }
  entry_->operation = 0;
  return false;
}

bool RecentCall::outputs_lie_apart() const {
  const Views& views = entry_->resolution.views;
  const Form* forms = entry_->forms.data();
  for (std::size_t index = entry_->input_count; index < views.size(); ++index) {
    for (std::size_t other = 0; other < index; ++other) {
      const Index distance = reinterpret_cast<std::intptr_t>(views[other].data) -
                             reinterpret_cast<std::intptr_t>(views[index].data);
      if (forms[index].high > distance + forms[other].low &&
          distance + forms[other].high > forms[index].low) {
        return false;
      }
    }
  }
  return true;
}

void RecentCall::Entry::add(const Tensor& tensor) {
  const Index alignment = sdk::dtype_size(sdk::real_dtype(static_cast<hf_dtype>(tensor.dtype)));
  const auto [low, high] = reach(tensor);
  forms.push_back({tensor.dtype, tensor.numa_node, tensor.location, tensor.conjugated, tensor.weak,
                   tensor.rank(), static_cast<std::uintptr_t>(alignment - 1), low, high});
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    axes.push_back(tensor.shape[axis]);
    axes.push_back(tensor.strides[axis]);
  }
}

[[gnu::flatten]] void RecentCall::remember(std::span<const Tensor> inputs,
                                           std::span<const Tensor> outputs) {
  // Do not cache calls with device or split operands: their checks depend on addresses.
  const auto is_split = [](const hf_view& view) { return (view.flags & HF_SPLIT) != 0; };
  if (operation_ == 0 || resolution().device != no_device ||
      std::ranges::any_of(resolution().views, is_split)) {
    return;
  }
  entry_->forms.clear();
  entry_->axes.clear();
  for (const Tensor& input : inputs) {
    entry_->add(input);
  }
  entry_->input_count = inputs.size();
  entry_->output_axes = entry_->axes.size();
  for (const Tensor& output : outputs) {
    entry_->add(output);
  }
  entry_->operation = operation_;
}

}  // namespace hyperfold::detail
