// Running the chosen kernel over a batch.
#include <cstring>

#include "dispatch/adaptation.hpp"
#include "dispatch/conversion.hpp"
#include "dispatch/dispatch.hpp"
#include "message.hpp"

namespace hyperfold::detail {
namespace {

/// Enough to hide the cost of a piece, and little enough that its adapted copies stay in cache.
constexpr double work_per_piece = 32768;

/// Writes one item of NaNs, or of zeros if the dtype has no NaN.
void fill_with_nan(hf_view view, std::uint32_t axis = 0) {
  if (axis < view.rank) {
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
  if (fold_.total() > 1) {
    const Index items = device_ != no_device
                            ? items_per_device_piece()
                            : static_cast<Index>(std::max(1.0, work_per_piece / needs_.work));
    plan.piece_size = needs_.batch_grain == 1 ? items
                                              : (items + needs_.batch_grain - 1) /
                                                    needs_.batch_grain * needs_.batch_grain;
    plan.pieces = fold_.total() <= plan.piece_size ? 1 : (fold_.total() - 1) / plan.piece_size + 1;
  }
  // A few large items keep the threads busier one after another, if the kernel is threaded.
  const bool few_and_large =
      needs_.threads > 1 && plan.pieces < 2 * threads && plan.pieces != threads;
  if (plan.pieces == 1 || few_and_large) {
    plan.inner_threads = threads;
  } else {
    plan.outer_threads = std::min(threads, plan.pieces);
  }
  return plan;
}

void Dispatch::run(Cancellation* cancellation) {
  if (cancellation != nullptr) {
    scope_.cancellation = cancellation;
  }
  Tracer& tracer = scope_.context.tracer;
  if (!tracer.active()) [[likely]] {
    device_ == no_device ? run_schedule() : run_on_device();
    return;
  }

  TraceEvent event{
      shape_.contract().id.canonical(),       kernel_->plugin->identity.id, kernel_->name,
      BackendKind{kernel_->declared.backend}, DType{compute_dtype_},        fold_.total()};
  for (const Scope* scope = scope_.parent; scope != nullptr; scope = scope->parent) {
    ++event.depth;
    scope->made_nested_call = true;
  }
  const auto record = [&, start = Clock::now()](bool failed) {
    event.leaf = !scope_.made_nested_call;
    event.failed = failed;
    tracer.record(std::move(event), start);
  };
  try {
    device_ == no_device ? run_schedule() : run_on_device();
  } catch (const Error&) {
    record(true);
    throw;
  }
  record(false);
}

void Dispatch::run_schedule() {
  if (fold_.total() == 0) {
    return;
  }
  const hf_kernel& declared = kernel_->declared;
  ErrorRecord error;
  if (declared.prepare != nullptr) {
    Frame frame(scope_);
    const Views views = kernel_views(*kernel_, adapted_);
    const hf_call call = kernel_call(*kernel_, views, frame, 1, error);
    if (const hf_status status = call_plugin(error, declared.prepare, &call, &state_);
        status != HF_OK) {
      throw_failure(status, error, 0);
    }
  }
  const AtExit release{[&] {
    if (declared.release != nullptr) {
      declared.release(kernel_->plugin->instance, state_);
    }
  }};

  const Schedule plan = schedule();
  FirstFailure failure;
  if (plan.pieces == 1) {
    run_piece(0, fold_.total(), plan.inner_threads, failure);
  } else {
    // Each task is a stretch of neighbouring pieces, which the prefetchers like.
    const Index tasks =
        plan.outer_threads == 1 ? 1 : std::min(plan.pieces, 16 * plan.outer_threads);
    const Index pieces_per_task = (plan.pieces - 1) / tasks + 1;
    scope_.pool->run(tasks, [&](Index task) {
      const Index last = std::min(plan.pieces, (task + 1) * pieces_per_task);
      for (Index piece = task * pieces_per_task; piece < last && !failure.supersedes(0); ++piece) {
        ErrorRecord interruption;
        if (const hf_status status = scope_.check_cancelled(interruption); status != HF_OK) {
          failure.report(0, status, interruption);
          return;
        }
        run_piece(piece * plan.piece_size, std::min(fold_.total(), (piece + 1) * plan.piece_size),
                  plan.inner_threads, failure);
      }
    });
  }
  if (failure.any()) {
    throw_failure(failure.status(), failure.error(), failure.position());
  }
}

void Dispatch::run_piece(Index first, Index end, Index threads, FirstFailure& failure) const {
  while (first < end) {
    Views moved;
    BatchFold::Run run{end, 0, 1};
    const bool at_origin = first == 0 && fold_.is_one_run();
    if (!at_origin) {
      moved = views_;
      run = fold_.seek(first, end, moved);
    }
    const Views& views = at_origin ? views_ : moved;
    first += run.count;
    run_stretch(views, run, threads, failure);
  }
}

void Dispatch::run_stretch(const Views& views, const BatchFold::Run& run, Index threads,
                           FirstFailure& failure) const {
  if (failure.supersedes(run.position)) {
    return;
  }
  const bool can_repeat = !shape_.contract().reads_outputs;
  if (request_.on_failure == OnFailure::FillNan && (run.count == 1 || !can_repeat)) {
    run_items_singly(views, run, threads, failure);
    return;
  }
  ErrorRecord error;
  const hf_status status = run_adapted(views, run.count, threads, error);
  if (status == HF_NUMERICAL_FAILURE && run.count > 1 && can_repeat) {
    // A batched kernel may leave any item unfinished, and need not know which one failed first.
    isolate_failures(views, run, threads, failure);
  } else if (status != HF_OK) [[unlikely]] {
    failure.report(
        run.position + std::clamp<Index>(error.batch_index, 0, run.count - 1) * run.position_step,
        status, error);
  }
}

void Dispatch::isolate_failures(const Views& views, const BatchFold::Run& run, Index threads,
                                FirstFailure& failure) const {
  if (device_ == no_device) {
    run_items_singly(views, run, threads, failure);
    return;
  }
  // A device's pieces are long, and one item costs it about as much as thousands.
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
      for (std::size_t index = shape_.contract().input_count;
           index < views.size() && status == HF_OK; ++index) {
        status = fill_with_nan(scope_, views[index], error);
      }
    }
    if (status != HF_OK) {
      failure.report(run.position + item * run.position_step, status, error);
      return;
    }
  }
}

hf_status Dispatch::run_adapted(const Views& views, Index count, Index threads,
                                hf_error& error) const {
  if (adapted_ == 0) [[likely]] {
    return run_kernel(views, count, threads, error);
  }
  const auto items = [&](std::size_t index) { return views[index].batch_stride == 0 ? 1 : count; };
  Frame frame(scope_);
  Views adapted = views;
  hf_status status = HF_OK;
  for (std::size_t index = 0; index < views.size() && status == HF_OK; ++index) {
    if ((adapted_ >> index & 1U) != 0) {
      adapted[index] = adapted_view(views[index], kernel_->formats[index]);
      status = allocate(adapted[index], items(index), frame, error);
      if (status == HF_OK && kernel_->formats[index].access != HF_WRITE) {
        status = convert(scope_, threads, views[index], adapted[index], items(index), error);
      }
    }
  }
  status = status == HF_OK ? run_kernel(adapted, count, threads, error) : status;
  for (std::size_t index = shape_.contract().input_count; index < views.size() && status == HF_OK;
       ++index) {
    if ((adapted_ >> index & 1U) != 0) {
      status = convert(scope_, threads, adapted[index], views[index], items(index), error);
    }
  }
  return status;
}

hf_status Dispatch::run_kernel(const Views& views, Index count, Index threads,
                               hf_error& error) const {
  const auto run_once = [&](const Views& piece, Index items) {
    Frame frame(scope_);
    hf_call call = kernel_call(*kernel_, piece, frame, threads, error);
    call.batch_count = items;
    return call_plugin(error, kernel_->declared.run, &call);
  };
  if (count == 1 || (kernel_->declared.flags & HF_TAKES_BATCHES) != 0) {
    return run_once(views, count);
  }
  Views current = views;
  for (Index item = 0; item < count; ++item, advance_items(current, 1)) {
    if (const hf_status status = run_once(current, 1); status != HF_OK) {
      error.batch_index = item;
      return status;
    }
  }
  return HF_OK;
}

void Dispatch::throw_failure(hf_status status, const hf_error& error, Index position) const {
  if (status != HF_NUMERICAL_FAILURE) {
    throw Error(kind_of(status), message_of(error));
  }
  const Shape& batch = shape_.batch_shape();
  std::vector<Index> index(batch.size());
  for (std::size_t axis = batch.size(); axis-- > 0; position /= batch[axis]) {
    index[axis] = position % batch[axis];
  }
  // The outermost call names the item, since only it knows the caller's axes.
  const bool names_item = !index.empty() && scope_.parent == nullptr;
  const std::string item =
      names_item ? concat("in matrix ", index.size() == 1 ? concat(index[0]) : tuple_text(index),
                          " of the stack, ")
                 : "";
  throw Error(ErrorKind::Numerical, item + message_of(error), std::move(index), error.pivot);
}

}  // namespace hyperfold::detail
