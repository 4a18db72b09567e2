// Runs a program on a few groups of items at a time, with an item in each SIMD lane from the first
// step to the last. An item whose lane is not trusted is then run again by nested calls.
#include <ranges>

#include "common/interpreter.hpp"
#include "lowering.hpp"
#include "machine_code.hpp"
#include "moves.hpp"

namespace fused {
namespace {

constexpr std::size_t most_streams = 8;

/// A group's bytes in each operand that the first stage gathers.
std::vector<Index> stream_bytes(const Lowered& lowered) {
  const Index width = lanes::native_bytes / (lowered.graph.is_single ? 4 : 8);
  std::vector<Index> bytes;
  for (const Move& each : lowered.stages[0].gathers | std::views::take(most_streams)) {
    bytes.push_back(width * each.length * dtype_size(real_dtype(each.dtype)));
  }
  return bytes;
}

struct Compiled {
  explicit Compiled(const Call& call)
      : layout(call),
        lowered(lower(layout, call.integers(1))),
        code(lowered.graph, stream_bytes(lowered)) {
    lowered.graph.discard_nodes();
  }

  common::ProgramLayout layout;
  Lowered lowered;
  MachineCode code;
};

/// The groups that go through each stage together. They share its set-up and its nested call, and
/// the processor overlaps their chains of dependent instructions.
constexpr int most_groups = 4;

/// Four if their slots stay in the L1 cache. Kernels for stacks take two at a time.
Index items_at_once(const Compiled& compiled) {
  const Index bytes = std::max<Index>(compiled.code.slot_count(), 1) * lanes::native_bytes;
  const Index width = lanes::native_bytes / (compiled.lowered.graph.is_single ? 4 : 8);
  const bool has_calls = !compiled.lowered.splits.empty();
  return width * (bytes <= 8192 ? most_groups : bytes <= 16384 || has_calls ? 2 : 1);
}

template <class R>
class Groups {
 public:
  explicit Groups(const Call& call)
      : call_(call),
        compiled_(call.state<Compiled>()),
        capacity_(std::min(call.batch_count(), items_at_once(compiled_))),
        scratch_(call),
        slots_(scratch_.array<Pack>(compiled_.code.slot_count() * divide_up(capacity_, width))),
        interpreter_(call, compiled_.layout, capacity_) {}

  Groups(const Groups&) = delete;
  Groups& operator=(const Groups&) = delete;
  ~Groups() {
    if (has_streamed_) {
      _mm_sfence();
    }
  }

  void run() {
    for (Index first = 0; first < call_.batch_count(); first += capacity_) {
      count_ = static_cast<int>(std::min(capacity_, call_.batch_count() - first));
      Masks all;
      all.fill(~Mask{});
      trusted_ = all;
      interpreter_.select(first, count_, call_.batch_total());
      aim_streams();
      run_stages(compiled_.lowered.stages, all);
      for_each_group([&](int group, Pack*) {
        lanes::Group{first + Index{group} * width, count_of(group)}.for_marked(
            ~trusted_[group], [&](Index item) {
              interpreter_.select(item, 1, 1);
              interpreter_.run_block(0);
            });
      });
    }
  }

 private:
  using Pack = lanes::Pack<R>;
  using Mask = lanes::Mask<Pack>;
  using Masks = std::array<Mask, most_groups>;
  static constexpr int width = Pack::width;
  static constexpr Index streamed_numbers = (Index{24} << 20) / sizeof(R);

  int count_of(int group) const { return std::min(width, count_ - group * width); }

  /// At the items after the selected ones, or else at memory that is in the cache anyway.
  void aim_streams() {
    const std::vector<Move>& gathers = compiled_.lowered.stages[0].gathers;
    for (std::size_t index = 0; index < std::min(gathers.size(), most_streams); ++index) {
      const Index buffer = gathers[index].buffer;
      const auto [data, stride] = interpreter_.locate(buffer);
      streams_[index] = count_ > 1 && stride == compiled_.layout.program.buffers[buffer].size
                            ? static_cast<std::byte*>(data) +
                                  capacity_ * stride * dtype_size(gathers[index].dtype)
                            : static_cast<void*>(slots_);
    }
  }

  /// Calls `body(group, slots)`.
  template <class Body>
  [[gnu::always_inline]] void for_each_group(const Body& body) const {
    const Index slot_count = compiled_.code.slot_count();
    for (int group = 0, count = count_; group * width < count; ++group) {
      body(group, slots_ + group * slot_count);
    }
  }

  template <bool Scatters>
  [[gnu::always_inline]] void move(const std::vector<Move>& moves) {
    for (const Move& each : moves) {
      const std::pair<void*, Index> place = interpreter_.locate(each.buffer);
      const hf_dtype part = real_dtype(each.dtype);
      if (count_ == 1 && part == dtype_of<R>) {
        move_alone<Scatters>(static_cast<R*>(place.first), each.length, slots_ + each.slot);
        continue;
      }
      const Index stride = part == each.dtype ? place.second : 2 * place.second;
      const Index length = each.length;
      // A result that cannot stay in the caches is written past them, which spares reading it
      // first.
      const bool streams =
          Scatters && stride == length && length * call_.batch_total() >= streamed_numbers &&
          compiled_.layout.program.buffers[each.buffer].storage == program::Storage::Operand;
      for_each_group([&](int group, Pack* slots) {
        void* const data =
            static_cast<std::byte*>(place.first) + stride * dtype_size(part) * width * group;
        if (streams && part == dtype_of<R> && count_of(group) == width &&
            stream(static_cast<R*>(data), length, slots + each.slot)) {
          has_streamed_ = true;
        } else if (part == dtype_of<R>) [[likely]] {
          move_parts<Scatters>(static_cast<R*>(data), stride, length, slots + each.slot,
                               count_of(group));
        } else {
          move_converted<Scatters>(data, part, stride, length, slots + each.slot, count_of(group));
        }
      });
    }
  }

  bool any_counts(const Masks& running) const {
    Mask any{};
    for_each_group([&](int group, Pack*) { any |= running[group] & trusted_[group]; });
    return lanes::any_lane(any);
  }

  /// Lanes outside `running` have left a loop, and their results are dropped.
  void run_stages(const std::vector<Stage>& stages, const Masks& running) {
    for (const Stage& stage : stages) {
      move<false>(stage.gathers);
      compiled_.code.run(stage.segment, reinterpret_cast<std::byte*>(slots_),
                         divide_up(count_, width),
                         compiled_.code.slot_count() * Index{sizeof(Pack)}, streams_.data());
      if (stage.trusted >= 0) {
        for_each_group([&](int group, Pack* slots) {
          trusted_[group] &= std::bit_cast<Mask>(slots[stage.trusted].re) | ~running[group];
        });
      }
      move<true>(stage.scatters);
      if (stage.step == nullptr || !any_counts(running)) {
        return;
      }
      // If a call fails for a lane that no longer counts, the host repeats the items singly.
      stage.step->action == program::Action::Loop ? run_loop(stage, running)
                                                  : interpreter_.run_step(*stage.step);
    }
  }

  void run_loop(const Stage& stage, Masks running) {
    const program::Block& loop = compiled_.layout.program.blocks[stage.step->subject];
    const bool is_conditional = loop.conditional;
    for (Index pass = 0;; ++pass) {
      for_each_group([&](int group, Pack* slots) {
        running[group] &= is_conditional ? slots[stage.state].re != 0 : ~Mask{};
        // The reference kernel reports an item that has not stopped.
        trusted_[group] &= is_conditional && pass == loop.passes ? ~running[group] : ~Mask{};
      });
      if (pass == loop.passes || !any_counts(running)) {
        return;
      }
      if (++passes_ % 1024 == 0) {
        call_.check_cancelled();
      }
      interpreter_.set_pass(stage.step->subject, pass);
      run_stages(stage.body, running);
      for_each_group([&, carried = stage.carried](int group, Pack* slots) {
        Pack* const state = slots + stage.state;
        const Pack* const next = slots + stage.next;
        const Mask moves_on = running[group];
        for (Index index = 0; index < carried; ++index) {
          state[index] = is_conditional ? choose(moves_on, next[index], state[index]) : next[index];
        }
      });
    }
  }

  Masks trusted_{};
  std::array<const void*, most_streams> streams_{};
  Call call_;
  const Compiled& compiled_;
  Index capacity_;
  Scratch scratch_;
  Pack* slots_;
  common::Interpreter interpreter_;
  Index passes_ = 0;
  int count_ = 0;
  bool has_streamed_ = false;
};

struct GeneratedCode {
  using State = Compiled;

  static void run(const Call& call) {
    call.state<State>().lowered.graph.is_single ? Groups<float>(call).run()
                                                : Groups<double>(call).run();
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    const auto& [layout, lowered, code] = call.state<State>();
    const Index most = items_at_once(call.state<State>());
    const Index capacity = std::clamp<Index>(call.batch_count(), 1, most);
    needs.work = layout.work;
    // Lanes get through the host's usual piece in less time than it takes to begin one.
    needs.batch_grain = static_cast<Index>(0x1p18 / layout.work) + 1;
    // Items that are long, such as whole series, go to the threads one group at a time.
    const Index width = lanes::native_bytes / (lowered.graph.is_single ? 4 : 8);
    needs.batch_grain = round_up(needs.batch_grain, needs.batch_grain > width ? most : width);
    needs.scratch_bytes = layout.item_bytes * capacity;
    if ((call.raw().flags & HF_ASSESS_CHILDREN) != 0) {
      common::Interpreter rehearsal(call, layout, capacity, &needs);
      rehearsal.select(0, capacity, call.batch_total());
      common::note_steps(call, layout.program,
                         [&, &splits = lowered.splits](const program::Step& step) {
                           const auto split = splits.find(&step);
                           if (split == splits.end()) {
                             return std::string();
                           }
                           rehearsal.run_step(step);
                           return concat(": splits the program, as ", split->second);
                         });
    }
    needs.scratch_bytes += code.slot_count() * lanes::native_bytes * divide_up(capacity, width);
    return accepted;
  }
};

}  // namespace
}  // namespace fused

HYPERFOLD_PLUGIN(registry) {
  registry.backend = HF_CPU_SIMD;
  registry.rank = hyperfold::lanes::native_bytes == 64 ? 200 : 100;
  common::add_imports(registry);
  registry.add_program_kernel<fused::GeneratedCode>("generated code");
}
