// A graph's segments as x86 functions, in memory that is never writable and executable at once.
#pragma once

#include <span>

#include "graph.hpp"

namespace fused {

class MachineCode {
 public:
  /// Throws HF_UNSUPPORTED if the system does not let the process run code that it has generated.
  /// The first segment prefetches, for each group, so many bytes from each of some streams. It does
  /// that a line at a time between its instructions, since a burst would only wait for memory.
  MachineCode(const Graph& graph, std::span<const Index> stream_bytes);
  MachineCode(const MachineCode&) = delete;
  MachineCode& operator=(const MachineCode&) = delete;
  ~MachineCode();

  /// `slots` has slot_count() aligned vectors for each group. The same groups must go through each
  /// segment, since a pair keeps some of its values together. The first advances `streams`.
  void run(Index segment, std::byte* slots, Index groups, Index bytes_per_group,
           const void** streams) const {
    using Function =
        void (*)(void* slots, const void* constants, void* second_slots, const void** streams);
    for (Index group = 0; group < groups;) {
      const bool is_pair = group + 1 < groups && !pairs_.entries.empty();
      const Functions& functions = is_pair ? pairs_ : singles_;
      std::byte* const own = slots + group * bytes_per_group;
      if (const Index entry = functions.entries[segment]; entry >= 0) {
        reinterpret_cast<Function>(memory_ + entry)(own, functions.constants.data(),
                                                    own + bytes_per_group, streams);
      }
      group += is_pair ? 2 : 1;
    }
  }

  /// The graph's, and those for values that do not fit in registers.
  Index slot_count() const { return slot_count_; }

 private:
  struct Functions {
    /// Where each segment's function begins, or -1 if it does nothing.
    std::vector<Index> entries;
    /// A float is in the low half of its word.
    std::vector<std::uint64_t> constants;
  };

  /// Appends the functions' bytes to `code`.
  Functions emit(const Graph& graph, std::span<const Index> stream_bytes,
                 std::vector<std::byte>& code);

  std::byte* memory_ = nullptr;
  std::size_t size_ = 0;
  Functions singles_;
  /// For two groups at once. A large graph has none.
  Functions pairs_;
  Index slot_count_ = 0;
};

}  // namespace fused
