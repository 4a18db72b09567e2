#include "dispatch/adaptation.hpp"

#include "dispatch/batch_fold.hpp"
#include "dispatch/call_shape.hpp"
#include "dispatch/overlap.hpp"
#include "message.hpp"

namespace hyperfold::detail {

hf_view adapted_view(const hf_view& view, const hf_format& format) {
  hf_view adapted = view;
  adapted.data = nullptr;
  adapted.imaginary = nullptr;
  adapted.dtype = format.dtype;
  adapted.flags = format.flags & HF_SPLIT;
  // Left a choice, keep the source's order, which converts fastest.
  const bool by_columns =
      format.layout == HF_COLUMN_MAJOR || (format.layout == HF_STRIDED && view.rank == 2 &&
                                           view.strides[0] == 1 && view.strides[1] > 1);
  Index packed = 1;
  for (std::uint32_t step = 0; step < view.rank; ++step) {
    const std::uint32_t axis = by_columns ? step : view.rank - 1 - step;
    adapted.strides[axis] = packed;
    packed *= view.extents[axis];
  }
  adapted.batch_stride = view.batch_stride == 0 ? 0 : packed;
  return adapted;
}

hf_status allocate(hf_view& view, Index count, Frame& frame, hf_error& error) {
  const Index bytes = element_count(view) * count * stride_unit(view);
  const hf_status status = frame.acquire(bytes, &view.data, error);
  return status == HF_OK && (view.flags & HF_SPLIT) != 0
             ? frame.acquire(bytes, &view.imaginary, error)
             : status;
}

hf_status convert(const Scope& scope, Index threads, const hf_view& source, const hf_view& target,
                  Index count, hf_error& error) {
  const Converter* converter = scope.context.catalogue.find_converter(source, target);
  if (converter == nullptr) {
    return sdk::guard(&error, [&] {
      throw sdk::Failure(HF_UNSUPPORTED,
                         concat("no loaded plug-in converts ", dtype_name(source.dtype), " to ",
                                dtype_name(target.dtype)));
    });
  }
  if (count == 0 || element_count(source) == 0) {
    return HF_OK;
  }
  const std::array views{source, target};
  Frame frame(scope);
  hf_call call = make_call(views, *converter->plugin, frame, threads, error);
  call.batch_count = count;
  call.batch_total = count;
  call.data = converter->declared.data;
  return call_plugin(error, converter->declared.run, &call);
}

void convert(const ContextState& context, const Tensor& source, const Tensor& target) {
  check_tensor(source, "the source", true);
  check_tensor(target, "the target", true);
  if (source.shape != target.shape) {
    fail(ErrorKind::Value, "the source has shape ", tuple_text(source.shape),
         " but the target has shape ", tuple_text(target.shape));
  }
  if (target.read_only || target.conjugated || may_overlap(source, target) ||
      may_overlap_itself(target)) {
    fail(ErrorKind::Value, "the target must be writable, not conjugated, and overlap nothing");
  }

  // A converter sees the last two axes at once, so that it can transpose in tiles.
  const std::array tensors{&source, &target};
  const std::size_t outer_rank = source.rank() - std::min<std::size_t>(source.rank(), 2);
  BatchFold fold;
  fold.fold(std::span(source.shape.data(), outer_rank), 2,
            [&](std::size_t view, std::size_t axis) { return tensors[view]->strides[axis]; });
  Views origin;
  for (const Tensor* tensor : tensors) {
    hf_view view{};
    copy_storage(*tensor, view);
    view.rank = tensor->rank() - outer_rank;
    view.batch_stride = fold.inner_stride(origin.size());
    std::copy_n(tensor->shape.begin() + outer_rank, view.rank, view.extents);
    std::copy_n(tensor->strides.begin() + outer_rank, view.rank, view.strides);
    origin.push_back(view);
  }

  const Scope scope{context};
  const Index threads =
      source.size() >= context.options.parallel_work_threshold ? scope.pool->threads() : 1;
  for (Index item = 0; item < fold.total(); item += fold.inner_extent()) {
    Views views = origin;
    const Index count = fold.seek(item, fold.total(), views).count;
    ErrorRecord error;
    if (const hf_status status = convert(scope, threads, views[0], views[1], count, error);
        status != HF_OK) {
      throw Error(kind_of(status), message_of(error));
    }
  }
}

std::string describe_adaptation(const hf_view& view, const hf_format& format) {
  std::vector<std::string> changes;
  if (view.dtype != format.dtype) {
    const bool is_input = format.access == HF_READ;
    changes.push_back(concat(dtype_name(is_input ? view.dtype : format.dtype), " to ",
                             dtype_name(is_input ? format.dtype : view.dtype)));
  }
  if (!has_layout(view, format.layout)) {
    changes.emplace_back(view.rank < 2                   ? "contiguous"
                         : format.layout == HF_ROW_MAJOR ? "row-major"
                                                         : "column-major");
  }
  if (((view.flags ^ format.flags) & HF_SPLIT) != 0) {
    changes.emplace_back((format.flags & HF_SPLIT) != 0 ? "split complex" : "interleaved complex");
  }
  if ((view.flags & ~format.flags & HF_CONJUGATE) != 0) {
    changes.emplace_back("conjugated");
  }
  return join(changes);
}

}  // namespace hyperfold::detail
