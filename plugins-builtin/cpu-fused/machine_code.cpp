#include "machine_code.hpp"

#include <sys/mman.h>
#include <xbyak/xbyak.h>

#include <hyperfold/lanes/simd.hpp>
#include <hyperfold/sdk/failure.hpp>
#include <numeric>
#include <ranges>

namespace fused {
namespace {

constexpr int vector_bytes = hyperfold::lanes::native_bytes;
constexpr bool has_avx512 = vector_bytes == 64;
constexpr int register_count = has_avx512 ? 32 : 16;
/// For one node: three loads, the spill of its value, a store, a move and its own instructions.
constexpr std::size_t most_bytes_per_node = 96;
constexpr int line_bytes = 64;
constexpr Id never = std::numeric_limits<Id>::max();
/// Added to the number of a slot of the second group of a pair.
constexpr Index second_group = Index{1} << 40;
/// A graph this small mostly waits for its own results, so two groups take little longer than one.
/// A larger one would run out of registers.
constexpr Id most_paired_nodes = 400;

/// Each node twice, for two groups. Only what the emitter reads is filled in.
Graph paired(const Graph& graph) {
  Graph pair(graph.is_single);
  pair.slot_count = graph.slot_count;
  for (Id id = 0; id < 2 * graph.size(); ++id) {
    Node node = graph.nodes[id / 2];
    for (Id& operand : node.operands) {
      operand = operand == none
                    ? none
                    : 2 * operand + (graph.nodes[operand].op == Op::Constant ? 0 : id % 2);
    }
    node.detail += (node.op == Op::Slot || node.op == Op::Store) && id % 2 == 1 ? second_group : 0;
    pair.nodes.push_back(node);
    pair.positions.push_back(graph.positions[id / 2]);
  }
  for (const auto& [first, end] : graph.segments) {
    pair.segments.push_back({2 * first, 2 * end});
  }
  return pair;
}

/// Emits one function after another. When the registers run out, the value whose next use is
/// furthest away leaves its register.
class Emitter : public Xbyak::CodeGenerator {
 public:
  Emitter(const Graph& graph, std::span<std::byte> buffer)
      : CodeGenerator(buffer.size(), buffer.data()),
        slot_count(graph.slot_count),
        graph_(graph),
        values_(graph.nodes.size()) {
    holders_.fill(none);
    nop(16);  // A sanitizer looks for a function's type in the bytes before it.
    for (const Segment& segment : graph.segments | std::views::reverse) {
      for (Id id = segment.end - 1; id >= segment.first; --id) {
        mark(id, segment);
      }
    }
  }

  /// Returns where the function begins, or -1 if none is needed.
  Index emit_function(const Segment& segment, std::span<const Index> stream_bytes) {
    std::vector<Id> order;
    for (Id id = segment.first; id < segment.end; ++id) {
      if (values_[id].is_needed && !graph_.nodes[id].is_leaf()) {
        order.push_back(id);
      }
    }
    if (order.empty()) {
      return -1;
    }
    std::ranges::sort(order, {}, [&](Id id) { return std::pair(graph_.positions[id], id); });
    // For each operand of each node, when it is needed after that node.
    std::vector<std::array<Id, 3>> later_uses(order.size());
    for (auto time = static_cast<Id>(order.size()); time-- > 0;) {
      const auto& operands = graph_.nodes[order[time]].operands;
      std::ranges::transform(operands, later_uses[time].begin(),
                             [&](Id x) { return x == none ? never : values_[x].next_use; });
      for (const Id operand : operands) {
        if (operand != none) {
          values_[operand].next_use = time;
        }
      }
    }

    const auto entry = static_cast<Index>(getSize());
    endbr64();
    // These survive calls, and five pushes align the stack for those.
    push(rbx);
    push(rbp);
    push(r12);
    push(r13);
    push(r14);
    mov(r13, rcx);
    mov(r12, rdx);
    mov(rbx, rdi);
    mov(rbp, rsi);
    std::vector<std::pair<int, int>> lines;
    for (int stream = 0; stream < std::ssize(stream_bytes); ++stream) {
      for (int offset = 0; offset < stream_bytes[stream]; offset += line_bytes) {
        lines.emplace_back(stream, offset);
      }
    }
    for (std::size_t time = 0, done = 0; time < order.size(); ++time) {
      for (; done * order.size() < (time + 1) * lines.size(); ++done) {
        const auto [stream, offset] = lines[done];
        if (offset == 0) {
          mov(r14, qword[r13 + std::size_t{8} * stream]);
          add(qword[r13 + std::size_t{8} * stream], stream_bytes[stream]);
        }
        prefetcht0(ptr[r14 + offset]);
      }
      emit_node(order[time], later_uses[time]);
    }
    pop(r14);
    pop(r13);
    pop(r12);
    pop(rbp);
    pop(rbx);
    ret();
    return entry;
  }

  std::vector<std::uint64_t> constants;
  Index slot_count;

 private:
  struct Value {
    bool is_needed = false;
    /// Whether a later segment reads it, so that its slot is for good.
    bool outlives_segment = false;
    int held_in = -1;
    /// Its slot, or its position among the constants, or -1.
    Index home = -1;
    Id next_use = never;
  };

  void mark(Id id, const Segment& segment) {
    const Node& node = graph_.nodes[id];
    Value& value = values_[id];
    value.is_needed = value.is_needed || node.op == Op::Store;
    if (!value.is_needed) {
      return;
    }
    if (node.op == Op::Constant) {
      const auto single = static_cast<float>(std::bit_cast<double>(node.detail));
      const bool is_mask = ~node.detail == 0;
      value.home = std::ssize(constants);
      constants.push_back(graph_.is_single && !is_mask ? std::bit_cast<std::uint32_t>(single)
                                                       : node.detail);
    } else if (node.op == Op::Slot) {
      value.home = static_cast<Index>(node.detail);
    }
    for (const Id operand : node.operands) {
      if (operand != none) {
        values_[operand].is_needed = true;
        values_[operand].outlives_segment |=
            operand < segment.first && !graph_.nodes[operand].is_leaf();
      }
    }
  }

  static Xbyak::Ymm vector(int index) { return has_avx512 ? Xbyak::Zmm(index) : Xbyak::Ymm(index); }
  Xbyak::Address slot(Index number) const {
    return ptr[(number < second_group ? rbx : r12) + number % second_group * vector_bytes];
  }

  void load(int target, Id id) {
    const Index home = values_[id].home;
    if (graph_.nodes[id].op != Op::Constant) {
      vmovaps(vector(target), slot(home));
    } else if (graph_.is_single) {
      vbroadcastss(vector(target), ptr[rbp + home * 8]);
    } else {
      vbroadcastsd(vector(target), ptr[rbp + home * 8]);
    }
  }

  void hold(int index, Id id) {
    holders_[index] = id;
    values_[id].held_in = index;
  }

  void save(Value& value) {
    if (value.home >= 0) {
      return;
    }
    if (value.outlives_segment || vacant_slots_.empty()) {
      value.home = slot_count++;
    } else {
      value.home = vacant_slots_.back();
      vacant_slots_.pop_back();
    }
    vmovaps(slot(value.home), vector(value.held_in));
  }

  void evict(int index) {
    if (const Id id = std::exchange(holders_[index], none); id != none) {
      save(values_[id]);
      values_[id].held_in = -1;
    }
  }

  /// Frees a register that is not among the bits of `in_use`.
  int take_register(std::uint32_t in_use) {
    int best = -1;
    for (int index = 0; index < register_count; ++index) {
      if ((in_use >> index & 1U) != 0) {
        continue;
      }
      if (holders_[index] == none) {
        return index;
      }
      best = best < 0 || values_[holders_[index]].next_use > values_[holders_[best]].next_use
                 ? index
                 : best;
    }
    evict(best);
    return best;
  }

  /// Notes when a value is next needed, and frees what it holds if that is never.
  void schedule(Id id, Id next_use) {
    Value& value = values_[id];
    value.next_use = next_use;
    if (next_use != never) {
      return;
    }
    if (value.held_in >= 0) {
      holders_[std::exchange(value.held_in, -1)] = none;
    }
    if (value.home >= 0 && !value.outlives_segment && !graph_.nodes[id].is_leaf()) {
      vacant_slots_.push_back(std::exchange(value.home, -1));
    }
  }

  void emit_node(Id id, const std::array<Id, 3>& later_uses) {
    const Node& node = graph_.nodes[id];
    const auto count = std::ranges::find(node.operands, none) - node.operands.begin();
    for (int index = 0; node.op == Op::Call && index < register_count; ++index) {
      evict(index);  // A function may overwrite any vector register.
    }
    std::array<int, 3> sources{};
    std::uint32_t in_use = 0;
    for (int index = 0; index < count; ++index) {
      const Id operand = node.operands[index];
      if (node.op == Op::Call) {
        load(index, operand);
        continue;
      }
      if (values_[operand].held_in < 0) {
        hold(take_register(in_use), operand);
        load(values_[operand].held_in, operand);
      }
      sources[index] = values_[operand].held_in;
      in_use |= 1U << sources[index];
    }
    for (int index = 0; index < count; ++index) {
      schedule(node.operands[index], later_uses[index]);
    }
    if (node.op == Op::Store) {
      vmovaps(slot(static_cast<Index>(node.detail)), vector(sources[0]));
      return;
    }
    // An instruction with three operands overwrites the last, so that one's register is best.
    const int last = sources[count - 1];
    const int target = node.op == Op::Call      ? 0
                       : holders_[last] == none ? last
                                                : take_register(in_use);
    emit_instruction(node, vector(target), vector(sources[0]), vector(sources[1]),
                     vector(sources[2]));
    hold(target, id);
    if (values_[id].outlives_segment) {
      save(values_[id]);
    }
    schedule(id, values_[id].next_use);
  }

  void compare(const Xbyak::Ymm& out, const Xbyak::Ymm& a, const Xbyak::Ymm& b,
               std::uint8_t predicate) {
    const bool single = graph_.is_single;
    if constexpr (has_avx512) {
      single ? vcmpps(k1, a, b, predicate) : vcmppd(k1, a, b, predicate);
      single ? vpmovm2d(out, k1) : vpmovm2q(out, k1);
    } else {
      single ? vcmpps(out, a, b, predicate) : vcmppd(out, a, b, predicate);
    }
  }

  void emit_instruction(const Node& node, const Xbyak::Ymm& out, const Xbyak::Ymm& a,
                        const Xbyak::Ymm& b, const Xbyak::Ymm& c) {
    const bool single = graph_.is_single;
    if (node.operands[2] != none && out.getIdx() != c.getIdx() &&
        (has_avx512 || node.op != Op::Select)) {
      vmovaps(out, c);
    }
    const auto mode = static_cast<std::uint8_t>(node.detail | 8);  // The 8 raises no exception.
    switch (node.op) {
      case Op::Add: return single ? vaddps(out, a, b) : vaddpd(out, a, b);
      case Op::Multiply: return single ? vmulps(out, a, b) : vmulpd(out, a, b);
      case Op::AddProduct: return single ? vfmadd231ps(out, a, b) : vfmadd231pd(out, a, b);
      case Op::SubtractProduct: return single ? vfnmadd231ps(out, a, b) : vfnmadd231pd(out, a, b);
      case Op::Subtract: return single ? vsubps(out, a, b) : vsubpd(out, a, b);
      case Op::Divide: return single ? vdivps(out, a, b) : vdivpd(out, a, b);
      case Op::Sqrt: return single ? vsqrtps(out, a) : vsqrtpd(out, a);
      case Op::Larger: return single ? vmaxps(out, a, b) : vmaxpd(out, a, b);
      case Op::Smaller: return single ? vminps(out, a, b) : vminpd(out, a, b);
      case Op::Less: return compare(out, a, b, 0x11);
      case Op::LessEqual: return compare(out, a, b, 0x12);
      case Op::Equal: return compare(out, a, b, 0x00);
      case Op::NotEqual: return compare(out, a, b, 0x04);
      case Op::And: return vandps(out, a, b);
      case Op::AndNot: return vandnps(out, a, b);
      case Op::Or: return vorps(out, a, b);
      case Op::Xor: return vxorps(out, a, b);
      // 0xB8 is the truth table of `a ? b : out`.
      case Op::Select: return has_avx512 ? vpternlogd(out, a, b, 0xB8) : vblendvps(out, c, b, a);
      case Op::Round:
        if constexpr (has_avx512) {
          return single ? vrndscaleps(out, a, mode) : vrndscalepd(out, a, mode);
        }
        return single ? vroundps(out, a, mode) : vroundpd(out, a, mode);
      default: mov(rax, node.detail); call(rax);
    }
  }

  const Graph& graph_;
  std::vector<Value> values_;
  std::array<Id, register_count> holders_{};
  std::vector<Index> vacant_slots_;
};

}  // namespace

MachineCode::Functions MachineCode::emit(const Graph& graph, std::span<const Index> stream_bytes,
                                         std::vector<std::byte>& code) {
  const std::size_t lines =
      stream_bytes.size() + std::reduce(stream_bytes.begin(), stream_bytes.end()) / line_bytes;
  std::vector<std::byte> buffer(most_bytes_per_node *
                                (graph.nodes.size() + graph.segments.size() + lines));
  Emitter emitter(graph, buffer);
  Functions functions;
  for (const Segment& segment : graph.segments) {
    const Index entry = emitter.emit_function(segment, std::exchange(stream_bytes, {}));
    functions.entries.push_back(entry < 0 ? entry : std::ssize(code) + entry);
  }
  functions.constants = std::move(emitter.constants);
  slot_count_ = std::max(slot_count_, emitter.slot_count);
  code.insert(code.end(), buffer.data(), buffer.data() + emitter.getSize());
  return functions;
}

MachineCode::MachineCode(const Graph& graph, std::span<const Index> stream_bytes) {
  std::vector<std::byte> code;
  singles_ = emit(graph, stream_bytes, code);
  if (graph.size() <= most_paired_nodes) {
    std::vector<Index> doubled(stream_bytes.size());
    std::ranges::transform(stream_bytes, doubled.begin(), [](Index bytes) { return 2 * bytes; });
    pairs_ = emit(paired(graph), doubled, code);
  }
  size_ = code.size();
  void* const memory =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  std::memcpy(memory, code.data(), size_);
  if (mprotect(memory, size_, PROT_READ | PROT_EXEC) != 0) {
    munmap(memory, size_);
    throw Failure(HF_UNSUPPORTED, "the system does not let this process run generated code");
  }
  memory_ = static_cast<std::byte*>(memory);
}

MachineCode::~MachineCode() { munmap(memory_, size_); }

}  // namespace fused
