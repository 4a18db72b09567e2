// Runs a program's steps as nested calls, on items that lie in memory one after another.
#pragma once

#include "common/declarations.hpp"
#include "common/program_layout.hpp"

namespace common {

class Interpreter {
 public:
  /// Takes scratch for `capacity` items. With a `rehearsal` nothing is allocated or computed: the
  /// nested calls are assessed, and their needs added to it.
  Interpreter(const Call& call, const ProgramLayout& layout, Index capacity,
              hf_assessment* rehearsal = nullptr)
      : call_(call), layout_(layout), scratch_(call), rehearsal_(rehearsal), capacity_(capacity) {
    blank_.location = call.view(0).location == HF_CUDA_DEVICE ? HF_CUDA_DEVICE : HF_PAGEABLE_HOST;
    blank_.device = call.view(0).device;
    for (Index index = 0; index < std::ssize(layout.program.operands); ++index) {
      const bool varies =
          index >= layout.program.input_count || call.raw().views[index].batch_stride != 0;
      varying_ |= varies ? std::uint64_t{1} << index : 0;
    }
    if (rehearsal != nullptr) {
      return;
    }
    temporaries_ = scratch_.bytes(capacity, layout.item_bytes, blank_.location);
    constants_ = const_cast<Index*>(layout.constants.data());
    if (blank_.location == HF_CUDA_DEVICE && !layout.constants.empty()) {
      View source = packed(constants_, HF_INT64, std::ssize(layout.constants));
      View target = source;
      source.location = HF_PAGEABLE_HOST;
      target.data = constants_ = scratch_.bytes(source.extents[0], sizeof(Index), blank_.location);
      convert(source, target, 1);
    }
  }

  /// Chooses the items that the steps work on. Their results may depend on `total`, as on
  /// hf_call.batch_total.
  void select(Index first, Index count, Index total) {
    first_ = first;
    count_ = count;
    total_ = total;
  }

  /// Chooses the rows of a block.
  void set_pass(Index block, Index pass) {
    const program::Block& loop = layout_.program.blocks[block];
    positions_[layout_.depths[block]] = loop.reversed ? loop.passes - 1 - pass : pass;
  }

  /// A buffer's first selected item, and the elements from one item to the next. A buffer that is
  /// the same for every item is held and computed once.
  std::pair<void*, Index> locate(Index index) const {
    const program::Buffer& buffer = layout_.program.buffers[index];
    const ProgramLayout::Place& place = layout_.places[index];
    if (buffer.storage == program::Storage::Operand) {
      const hf_view& given = call_.raw().views[place.position];
      return {after(given.data, first_ * given.batch_stride * dtype_size(buffer.dtype)),
              given.batch_stride};
    }
    if (buffer.storage == program::Storage::Constant) {
      return {after(constants_, place.position * Index{sizeof(Index)}), 0};
    }
    if (buffer.storage == program::Storage::Temporary) {
      return {after(temporaries_, place.position * capacity_),
              (place.sources & varying_) != 0 ? buffer.size : 0};
    }
    const auto [parent, stride] = locate(buffer.parent);
    const Index row = positions_[layout_.depths[buffer.block]];
    return {after(parent, row * buffer.size * dtype_size(buffer.dtype)), stride};
  }

  void run_block(Index block) {
    for (const program::Step& step : layout_.program.blocks[block].steps) {
      step.action == program::Action::Loop ? run_loop(step) : run_step(step);
    }
  }

  /// For a call or a copy. A failure gets the step's place.
  void run_step(const program::Step& step) {
    std::array<View, 32> views;
    std::ranges::transform(step.windows, views.begin(),
                           [&](const program::Window& window) { return view_of(window); });
    std::array<hf_value, 16> attributes;
    const bool is_call = step.action == program::Action::Call;
    for (std::size_t index = 0; is_call && index < step.attributes.size(); ++index) {
      const program::Attribute& each = step.attributes[index];
      attributes[index] = {each.integer, each.real, each.items.data(), std::ssize(each.items)};
    }
    try {
      const bool varies = (layout_.places[step.windows.back().buffer].sources & varying_) != 0;
      if (is_call) {
        request(HF_PROGRAM_OPERATION | step.subject, {views.data(), step.windows.size()},
                {attributes.data(), step.attributes.size()}, varies);
      } else {
        convert(views[0], views[1], varies ? count_ : 1);
      }
    } catch (const Failure& failure) {
      throw Failure(failure.status(), concat(title_of(layout_.program, step), ": ", failure.what()),
                    failure.pivot());
    }
  }

 private:
  /// A rehearsal has no data, and stays without.
  static void* after(void* data, Index bytes) {
    return data == nullptr ? nullptr : static_cast<std::byte*>(data) + bytes;
  }

  View packed(void* data, hf_dtype dtype, Index size) const {
    View view = blank_;
    view.data = data;
    view.dtype = dtype;
    view.rank = 1;
    view.extents[0] = size;
    view.strides[0] = 1;
    return view;
  }

  /// All of a buffer, as a vector.
  View whole(Index index) const {
    const program::Buffer& buffer = layout_.program.buffers[index];
    View view = packed(nullptr, buffer.dtype, buffer.size);
    std::tie(view.data, view.batch_stride) = locate(index);
    return view;
  }

  View view_of(const program::Window& window) const {
    View view = whole(window.buffer);
    view.batch_stride *= view.dtype == window.dtype ? 1 : 2;
    view.dtype = window.dtype;
    view.data = after(view.data, window.offset * dtype_size(window.dtype));
    view.flags = window.conjugated ? HF_CONJUGATE : 0;
    view.rank = window.rank();
    for (Index axis = 0; axis < window.rank(); ++axis) {
      view.extents[axis] = window.shape[axis];
      view.strides[axis] = window.strides[axis];
    }
    return view;
  }

  /// An item that has stopped goes on through the body with its last state, and the results are
  /// dropped. If the body fails for it, the host repeats the piece one item at a time.
  void run_loop(const program::Step& step) {
    const program::Block& loop = layout_.program.blocks[step.subject];
    const Index passes = rehearsal_ != nullptr ? 1 : loop.passes;
    for (Index pass = 0; pass < passes; ++pass) {
      if (loop.conditional && rehearsal_ == nullptr && !any_is_true(loop.carries[0].state)) {
        return;
      }
      if (rehearsal_ == nullptr) {
        call_.check_cancelled();
      }
      set_pass(step.subject, pass);
      run_block(step.subject);
      loop.conditional ? carry_where_running(loop) : carry(loop);
    }
    if (loop.conditional && rehearsal_ == nullptr && any_is_true(loop.carries[0].state)) {
      // A loop of no passes is how a program checks a condition.
      throw Failure(HF_NUMERICAL_FAILURE,
                    loop.passes == 0 ? concat("at ", step.place, ", a check has failed")
                                     : concat(title_of(layout_.program, step),
                                              ": its condition still holds after ", loop.passes,
                                              " steps; expected it to stop within max_steps"));
    }
  }

  Index items_of(const View& view) const { return view.batch_stride != 0 ? count_ : 1; }

  void carry(const program::Block& loop) {
    for (const auto& [state, next] : loop.carries) {
      convert(whole(next), whole(state), items_of(whole(state)));
    }
  }

  void carry_where_running(const program::Block& loop) {
    Scratch scratch(call_);
    const View condition = whole(loop.carries[0].state);
    View running = condition;
    running.data = rehearsal_ != nullptr ? nullptr : scratch.bytes(count_, 1, blank_.location);
    running.batch_stride = condition.batch_stride != 0 ? 1 : 0;
    convert(condition, running, items_of(running));
    for (const auto& [state, next] : loop.carries) {
      const std::array views{whole(next), running, whole(state)};
      request(op<"copy_where">, views, {}, views[2].batch_stride != 0);
    }
  }

  bool any_is_true(Index buffer) {
    const View source = whole(buffer);
    Scratch scratch(call_);
    const std::span<bool> values(scratch.array<bool>(items_of(source)), items_of(source));
    View target = packed(values.data(), HF_BOOL, 1);
    target.location = HF_PAGEABLE_HOST;
    target.batch_stride = 1;
    convert(source, target, std::ssize(values));
    return std::ranges::count(values, true) > 0;
  }

  void convert(const View& source, const View& target, Index count) const {
    if (rehearsal_ == nullptr) {
      call_.check(call_.raw().host->convert(&call_.raw(), &source, &target, count));
    }
  }

  void request(std::uint32_t operation, std::span<const View> views,
               std::span<const hf_value> attributes, bool varies) {
    const hf_request request{sizeof(hf_request),  operation,          views.data(),
                             views.size(),        attributes.data(),  attributes.size(),
                             varies ? count_ : 1, varies ? total_ : 1};
    const hf_call* call = &call_.raw();
    if (rehearsal_ == nullptr) {
      call_.check(call->host->run(call, &request));
      return;
    }
    hf_assessment child{sizeof(hf_assessment)};
    call_.check(call->host->assess(call, &request, &child));
    rehearsal_->scratch_bytes =
        std::max(rehearsal_->scratch_bytes, layout_.item_bytes * capacity_ + child.scratch_bytes);
    rehearsal_->lanes = std::max(rehearsal_->lanes, child.lanes);
    rehearsal_->pairs += std::min(child.pairs, INT64_MAX - rehearsal_->pairs);
  }

  Call call_;
  const ProgramLayout& layout_;
  Scratch scratch_;
  hf_assessment* rehearsal_;
  Index capacity_;
  /// A view with nothing but the location of the call's operands.
  View blank_{};
  /// A bit for each operand that differs from item to item.
  std::uint64_t varying_ = 0;
  void* temporaries_ = nullptr;
  void* constants_ = nullptr;
  Index first_ = 0;
  Index count_ = 0;
  Index total_ = 0;
  /// The current row of each loop that is running, by its depth.
  std::array<Index, program::deepest_block> positions_{};
};

/// Gives the host a line for each step. `remark(step)` says how the kernel runs it.
template <class Remark>
void note_steps(const Call& call, const program::Program& whole, const Remark& remark,
                Index block = 0, const std::string& indent = "") {
  for (const program::Step& step : whole.blocks[block].steps) {
    const std::string line = concat(indent, title_of(whole, step), remark(step));
    call.raw().host->note(&call.raw(), line.c_str());
    if (step.action == program::Action::Loop) {
      note_steps(call, whole, remark, step.subject, indent + "  ");
    }
  }
}

}  // namespace common
