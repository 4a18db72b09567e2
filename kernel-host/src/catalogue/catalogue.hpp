#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "catalogue/plugin.hpp"

namespace hyperfold::detail {

class Catalogue;

struct OperationEntry {
  const Catalogue* catalogue = nullptr;
  const Contract* contract = nullptr;
  /// A nonzero id. Unlike this entry's address, it is never reused by another context.
  std::uint64_t serial = 0;
  /// Best first.
  std::vector<const Kernel*> kernels;
  /// By principal dtype, the kernels that can take it without loss, best first.
  std::array<std::vector<const Kernel*>, dtype_count> candidates;
  /// For a program, whose entry is not the catalogue's: what keeps the entry alive.
  std::weak_ptr<const void> owner;
};

/// Puts `kernels` in order of preference, and fills `candidates` from them.
void sort_kernels(OperationEntry& operation);

/// The sealed tables. Nothing in them changes, so any thread reads them without a lock.
class Catalogue {
 public:
  explicit Catalogue(Plugins plugins);
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;

  /// Sorted by id.
  const std::vector<OperationEntry>& operations() const { return operations_; }
  const Plugins& plugins() const { return plugins_; }
  /// A new entry, with no kernels yet.
  OperationEntry entry_for(const Contract& contract) const;
  const OperationEntry* find(const OperationId& id) const;
  /// The best converter for these dtypes, locations and flags, or null.
  const Converter* find_converter(const hf_view& source, const hf_view& target) const;
  /// The best plug-in that has `open_driver`, or null.
  const Plugin* device_plugin() const;

 private:
  void index_operations();
  void index_converters();

  Plugins plugins_;
  std::vector<OperationEntry> operations_;
  /// Each name's first version. A typed C++ call in a context of its own looks here every time.
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::array<std::array<std::vector<const Converter*>, dtype_count>, dtype_count> converters_;
};

constexpr bool is_device(hf_location location) { return location == HF_CUDA_DEVICE; }

}  // namespace hyperfold::detail
