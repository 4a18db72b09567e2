#include <cstring>

#include "dispatch/adaptation.hpp"
#include "dispatch/conversion.hpp"
#include "dispatch/dispatch.hpp"
#include "dispatch/kept_states.hpp"
#include "message.hpp"
#include "platform/float_mode.hpp"

namespace hyperfold::detail {
namespace {

/// Multiply-adds: enough to hide a piece's overhead, yet its converted copies still fit in cache.
constexpr double work_per_piece = 32768;

/// Writes one item of NaNs, or of zeros if the dtype has no NaN.
void fill_with_nan(hf_view view, std::uint32_t axis = 0) {
  if (axis < std::min<std::uint32_t>(view.rank, HF_MAX_CORE_RANK)) {
    for (Index i = 0; i < view.extents[axis]; ++i, advance(view, view.strides[axis])) {
      fill_with_nan(view, axis + 1);
    }
    return;
  }
  // All ones is a quiet NaN in every floating-point format.
  const int byte = sdk::is_floating_dtype(view.dtype) ? 0xFF : 0;
  std::memset(view.data, byte, stride_unit(view));
  if ((view.flags & HF_SPLIT) != 0) {
    std::memset(view.imaginary, byte, stride_unit(view));
  }
}

hf_status fill_with_nan(const Scope& scope, const hf_view& view, hf_error& error) {
  if (!is_device(view.location)) {
    fill_with_nan(view);
    return HF_OK;
  }
  alignas(16) std::array<std::byte, 16> element{};
  hf_view repeated{.data = element.data(), .dtype = view.dtype};
  fill_with_nan(repeated);
  repeated.rank = view.rank;
  std::copy_n(view.extents, view.rank, repeated.extents);
  return convert(scope, 1, repeated, view, 1, error);
}

void advance_items(Views& views, Index items) {
  for (hf_view& view : views) {
    advance(view, items * view.batch_stride);
  }
}

template <class Action>
struct AtExit {
  Action action;
  ~AtExit() { action(); }
};

}  // namespace

Dispatch::Schedule Dispatch::schedule() const {
  Schedule plan;
  const Index threads =
      total_work() >= static_cast<double>(scope_.context.options.parallel_work_threshold)
          ? scope_.threads
          : 1;
  if (call_.fold.total() > 1) {
    const Index items = call_.device != no_device
                            ? items_per_device_piece()
                            : static_cast<Index>(std::max(1.0, work_per_piece / call_.needs.work));
    plan.piece_size = call_.needs.batch_grain == 1
                          ? items
                          : (items + call_.needs.batch_grain - 1) / call_.needs.batch_grain *
                                call_.needs.batch_grain;
    plan.pieces =
        call_.fold.total() <= plan.piece_size ? 1 : (call_.fold.total() - 1) / plan.piece_size + 1;
  }
  // With a few large items and a threaded kernel, run the items in turn, each on all the threads.
  const bool few_and_large =
      call_.needs.threads > 1 && plan.pieces < 2 * threads && plan.pieces != threads;
  if (plan.pieces == 1 || few_and_large) {
    plan.inner_threads = threads;
  } else {
    plan.outer_threads = std::min(threads, plan.pieces);
  }
  return plan;
}

[[gnu::flatten]] void Dispatch::run(Cancellation* cancellation) {
  const platform::DefaultFloatMode mode;
  if (cancellation != nullptr) {
    scope_.cancellation = cancellation;
  }
  if (scope_.context.tracer.active()) [[unlikely]] {
    run_traced();
  } else if (call_.device != no_device) {
    run_on_device();
  } else if (call_.threads_in_one_stretch == 0 || request_.on_failure != OnFailure::Throw) {
    run_schedule();
  } else {
    const Index threads = call_.threads_in_one_stretch;
    ErrorRecord error;
    if (const hf_status status = run_adapted(call_.views, call_.fold.total(), threads, error);
        status != HF_OK) [[unlikely]] {
      FirstFailure failure;
      handle_failure(status, error, call_.views, {call_.fold.total(), 0, 1}, threads, failure);
      if (failure.any()) {
        throw_failure(failure.status(), failure.error(), failure.position());
      }
    }
  }
}

[[gnu::noinline]] void Dispatch::run_traced() {
  TraceEvent event{contract().id.canonical(),  call_.kernel->plugin->identity.id,
                   call_.kernel->name,         BackendKind{call_.kernel->declared.backend},
                   DType{call_.compute_dtype}, call_.fold.total()};
  for (const Scope* scope = scope_.parent; scope != nullptr; scope = scope->parent) {
    ++event.depth;
    scope->made_nested_call = true;
  }
  const auto record = [&, start = Clock::now()](bool failed) {
    event.leaf = !scope_.made_nested_call;
    event.failed = failed;
    scope_.context.tracer.record(std::move(event), start);
  };
  try {
    call_.device == no_device ? run_schedule() : run_on_device();
  } catch (const Error&) {
    record(true);
    throw;
  }
  record(false);
}

void* Dispatch::prepare() {
  void* state = nullptr;
  if (const auto callback = call_.kernel->declared.prepare; callback != nullptr) {
    const platform::DefaultFloatMode mode;
    ErrorRecord error;
    Frame frame(scope_);
    const Views views = kernel_views(*call_.kernel, call_.adapted);
    const hf_call call = kernel_call(*call_.kernel, views, frame, 1, error);
    if (const hf_status status = call_plugin(error, callback, &call, &state); status != HF_OK) {
      throw_failure(status, error, 0);
    }
  }
  return state;
}

const Choices::Held* Dispatch::state_kept_by_program() {
  for (const Scope* scope = scope_.parent; scope != nullptr && call_.device == no_device;
       scope = scope->parent) {
    if (scope->kernel != nullptr && scope->kernel->contract->kept_states != nullptr) {
      return scope->kernel->contract->kept_states->find_or_add(
          call_.kernel, with_extents_and_attributes({}), [&] { return prepare(); });
    }
  }
  return nullptr;
}

[[gnu::noinline]] void Dispatch::run_schedule() {
  if (call_.fold.total() == 0) {
    return;
  }
  bool owns_state = false;
  if (!call_.prepared && call_.kernel->declared.prepare != nullptr) {
    const Choices::Held* const kept = state_kept_by_program();
    call_.state = kept != nullptr ? kept->state : prepare();
    owns_state = kept == nullptr;
  }
  const AtExit release{[&] {
    if (owns_state) {
      call_.kernel->release(std::exchange(call_.state, nullptr));
    }
  }};

  const Schedule plan = schedule();
  FirstFailure failure;
  if (plan.pieces == 1) {
    run_piece(0, call_.fold.total(), plan.inner_threads, failure);
  } else {
    // Each task takes consecutive pieces, which helps the hardware prefetcher.
    const Index tasks =
        plan.outer_threads == 1 ? 1 : std::min(plan.pieces, 16 * plan.outer_threads);
    const Index pieces_per_task = (plan.pieces - 1) / tasks + 1;
    const auto run_pieces = [&](Index task) {
      const Index last = std::min(plan.pieces, (task + 1) * pieces_per_task);
      for (Index piece = task * pieces_per_task; piece < last && !failure.supersedes(0); ++piece) {
        ErrorRecord interruption;
        if (const hf_status status = scope_.check_cancelled(interruption); status != HF_OK) {
          failure.report(0, status, interruption);
          return;
        }
        run_piece(piece * plan.piece_size,
                  std::min(call_.fold.total(), (piece + 1) * plan.piece_size), plan.inner_threads,
                  failure);
      }
    };
    share_out(scope_, tasks, run_pieces, WorkerPool::Order::Stretches, failure);
  }
  if (failure.any()) {
    throw_failure(failure.status(), failure.error(), failure.position());
  }
}

void Dispatch::run_piece(Index first, Index end, Index threads, FirstFailure& failure) const {
  if (first == 0 && call_.fold.is_one_run()) {
    run_stretch(call_.views, {end, 0, 1}, threads, failure);
    return;
  }
  while (first < end) {
    Views views = call_.views;
    BatchFold::Run run = call_.fold.seek(first, end, views);
    for (Index left = call_.fold.runs_in_step(first, end);; call_.fold.step(run, views)) {
      run_stretch(views, run, threads, failure);
      first += run.count;
      if (--left == 0) {
        break;
      }
    }
  }
}

void Dispatch::run_stretch(const Views& views, const BatchFold::Run& run, Index threads,
                           FirstFailure& failure) const {
  if (failure.supersedes(run.position)) {
    return;
  }
  const bool can_repeat = !contract().reads_outputs;
  if (request_.on_failure == OnFailure::FillNan && (run.count == 1 || !can_repeat)) {
    run_items_singly(views, run, threads, failure);
    return;
  }
  ErrorRecord error;
  if (const hf_status status = run_adapted(views, run.count, threads, error); status != HF_OK) {
    handle_failure(status, error, views, run, threads, failure);
  }
}

[[gnu::noinline]] void Dispatch::handle_failure(hf_status status, const hf_error& error,
                                                const Views& views, const BatchFold::Run& run,
                                                Index threads, FirstFailure& failure) const {
  if (status == HF_NUMERICAL_FAILURE && run.count > 1 && !contract().reads_outputs) {
    // A batched kernel may leave any item unfinished, and need not know which one failed first.
    isolate_failures(views, run, threads, failure);
  } else {
    failure.report(
        run.position + std::clamp<Index>(error.batch_index, 0, run.count - 1) * run.position_step,
        status, error);
  }
}

void Dispatch::isolate_failures(const Views& views, const BatchFold::Run& run, Index threads,
                                FirstFailure& failure) const {
  if (call_.device == no_device) {
    run_items_singly(views, run, threads, failure);
    return;
  }
  // Bisect on a device: pieces are long there, and one item takes about as long as thousands.
  const Index half = run.count / 2;
  Views rest = views;
  advance_items(rest, half);
  run_stretch(views, {half, run.position, run.position_step}, threads, failure);
  run_stretch(rest, {run.count - half, run.position + half * run.position_step, run.position_step},
              threads, failure);
}

void Dispatch::run_items_singly(Views views, const BatchFold::Run& run, Index threads,
                                FirstFailure& failure) const {
  for (Index item = 0; item < run.count; ++item, advance_items(views, 1)) {
    ErrorRecord error;
    hf_status status = run_adapted(views, 1, threads, error);
    if (status == HF_NUMERICAL_FAILURE && request_.on_failure == OnFailure::FillNan) {
      status = HF_OK;
      for (std::size_t index = contract().input_count; index < views.size() && status == HF_OK;
           ++index) {
        status = fill_with_nan(scope_, views[index], error);
      }
    }
    if (status != HF_OK) {
      failure.report(run.position + item * run.position_step, status, error);
      return;
    }
  }
}

[[gnu::noinline]] hf_status Dispatch::run_converted(const Views& views, Index count, Index threads,
                                                    hf_error& error) const {
  const auto items = [&](std::size_t index) { return views[index].batch_stride == 0 ? 1 : count; };
  Frame frame(scope_);
  Views adapted = views;
  hf_status status = HF_OK;
  for (std::size_t index = 0; index < views.size() && status == HF_OK; ++index) {
    if ((call_.adapted >> index & 1U) != 0) {
      adapted[index] = adapted_view(views[index], format_of(*call_.kernel, index));
      status = allocate(adapted[index], items(index), frame, error);
      if (status == HF_OK && call_.kernel->formats[index].access != HF_WRITE) {
        status = convert(scope_, threads, views[index], adapted[index], items(index), error);
      }
    }
  }
  status = status == HF_OK ? run_kernel(adapted, count, threads, error) : status;
  for (std::size_t index = contract().input_count; index < views.size() && status == HF_OK;
       ++index) {
    if ((call_.adapted >> index & 1U) != 0) {
      status = convert(scope_, threads, adapted[index], views[index], items(index), error);
    }
  }
  return status;
}

hf_status Dispatch::run_kernel(const Views& views, Index count, Index threads,
                               hf_error& error) const {
  if (count != 1 && (call_.kernel->declared.flags & HF_TAKES_BATCHES) == 0) {
    return run_kernel_on_each(views, count, threads, error);
  }
  Frame frame(scope_);
  hf_call call = kernel_call(*call_.kernel, views, frame, threads, error);
  call.batch_count = count;
  return call_plugin(error, call_.kernel->declared.run, &call);
}

[[gnu::noinline]] hf_status Dispatch::run_kernel_on_each(const Views& views, Index count,
                                                         Index threads, hf_error& error) const {
  Views current = views;
  for (Index item = 0; item < count; ++item, advance_items(current, 1)) {
    if (const hf_status status = run_kernel(current, 1, threads, error); status != HF_OK) {
      error.batch_index = item;
      return status;
    }
  }
  return HF_OK;
}

[[gnu::noinline]] void Dispatch::throw_failure(hf_status status, const hf_error& error,
                                               Index position) const {
  if (status != HF_NUMERICAL_FAILURE) {
    throw Error(kind_of(status), message_of(error));
  }
  const Shape& batch = call_.batch_shape;
  std::vector<Index> index(batch.size());
  for (std::size_t axis = batch.size(); axis-- > 0; position /= batch[axis]) {
    const std::size_t own = call_.callers_axis(axis);
    index[own] = (request_.added_axes >> own & 1U) == 0 ? position % batch[axis] : -1;
  }
  std::erase(index, -1);
  // The outermost call names the item, since only it knows the caller's axes.
  const bool names_item = !index.empty() && scope_.parent == nullptr;
  const std::string item =
      names_item ? concat("in matrix ", index.size() == 1 ? concat(index[0]) : tuple_text(index),
                          " of the stack, ")
                 : "";
  throw Error(ErrorKind::Numerical, item + message_of(error), std::move(index), error.pivot);
}

}  // namespace hyperfold::detail
