#include "catalogue/catalogue.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>

namespace hyperfold::detail {
namespace {

/// Smaller is better. Load order plays no part. A kernel that needs no conversion wins a tie.
template <class Entry>
auto preference(const Entry* entry, bool converts = false) {
  return std::tuple(entry->plugin->precedence, -std::int64_t{entry->declared.rank}, converts,
                    std::string_view(entry->plugin->identity.id));
}

const OperationId& id_of(const OperationEntry& entry) { return entry.contract->id; }

}  // namespace

Catalogue::Catalogue(Plugins plugins) : plugins_(std::move(plugins)) {
  index_operations();
  index_converters();
  for (const auto& plugin : plugins_) {
    plugin->resolved_imports.clear();
    for (const OperationId& id : plugin->imports) {
      plugin->resolved_imports.push_back(find(id));
    }
  }
}

void sort_kernels(OperationEntry& operation) {
  std::ranges::stable_sort(operation.kernels, {},
                           [](const Kernel* kernel) { return preference(kernel); });
  for (hf_dtype dtype = HF_NO_DTYPE + 1; dtype < dtype_count; ++dtype) {
    auto& candidates = operation.candidates[dtype];
    std::ranges::copy_if(
        operation.kernels, std::back_inserter(candidates), [&](const Kernel* kernel) {
          return holds(kernel->principal, dtype) &&
                 sdk::is_complex_dtype(kernel->principal) == sdk::is_complex_dtype(dtype);
        });
    std::ranges::stable_sort(candidates, {}, [&](const Kernel* kernel) {
      return preference(kernel, kernel->principal != dtype);
    });
  }
}

OperationEntry Catalogue::entry_for(const Contract& contract) const {
  static std::atomic<std::uint64_t> last_serial{0};
  return {this, &contract, ++last_serial};
}

void Catalogue::index_operations() {
  for (const auto& plugin : plugins_) {
    for (const Contract& contract : plugin->contracts) {
      operations_.push_back(entry_for(contract));
    }
  }
  std::ranges::sort(operations_, {}, id_of);
  for (std::size_t index = 0; index < operations_.size(); ++index) {
    by_name_.emplace(operations_[index].contract->id.name(), index);
  }
  for (const auto& plugin : plugins_) {
    for (const Kernel& kernel : plugin->kernels) {
      std::ranges::lower_bound(operations_, kernel.contract->id, {}, id_of)
          ->kernels.push_back(&kernel);
    }
  }
  std::ranges::for_each(operations_, sort_kernels);
}

void Catalogue::index_converters() {
  for (const auto& plugin : plugins_) {
    for (const Converter& converter : plugin->converters) {
      auto& list = converters_[converter.declared.source_dtype][converter.declared.target_dtype];
      list.push_back(&converter);
      std::ranges::stable_sort(list, {}, [](const Converter* entry) { return preference(entry); });
    }
  }
}

const OperationEntry* Catalogue::find(const OperationId& id) const {
  const auto first = by_name_.find(id.name());
  if (first == by_name_.end()) {
    return nullptr;
  }
  const auto rest = std::span(operations_).subspan(first->second);
  const auto found = std::ranges::find(rest, id, id_of);
  return found != rest.end() ? &*found : nullptr;
}

const Plugin* Catalogue::device_plugin() const {
  const Plugin* best = nullptr;
  for (const auto& plugin : plugins_) {
    if (plugin->declared.open_driver != nullptr &&
        (best == nullptr || std::tie(plugin->precedence, plugin->identity.id) <
                                std::tie(best->precedence, best->identity.id))) {
      best = plugin.get();
    }
  }
  return best;
}

const Converter* Catalogue::find_converter(const hf_view& source, const hf_view& target) const {
  for (const Converter* converter : converters_[source.dtype][target.dtype]) {
    const hf_converter& declared = converter->declared;
    if (((source.flags | target.flags) & ~declared.flags) == 0 &&
        is_device(declared.source_location) == is_device(source.location) &&
        is_device(declared.target_location) == is_device(target.location)) {
      return converter;
    }
  }
  return nullptr;
}

}  // namespace hyperfold::detail
