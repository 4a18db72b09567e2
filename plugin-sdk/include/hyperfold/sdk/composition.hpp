// Kernels made of nested calls. They never touch data, so one serves every dtype and backend.
#pragma once

#include <hyperfold/plugin.h>

#include <hyperfold/sdk/call.hpp>
#include <hyperfold/sdk/registry.hpp>
#include <initializer_list>
#include <span>

namespace hyperfold::sdk {

/// An hf_view, with ways to look at the same memory differently. Axes are core axes.
struct View : hf_view {
  Index rows() const { return extents[rank - 2]; }
  Index columns() const { return extents[rank - 1]; }

  View transposed() const {
    View result = *this;
    std::swap(result.extents[rank - 2], result.extents[rank - 1]);
    std::swap(result.strides[rank - 2], result.strides[rank - 1]);
    return result;
  }

  View conjugated() const {
    View result = *this;
    result.flags ^= is_complex_dtype(dtype) ? HF_CONJUGATE : 0;
    return result;
  }

  View adjoint() const { return transposed().conjugated(); }

  /// The view must be a matrix.
  View diagonal() const {
    return restrided({std::min(rows(), columns())}, {strides[0] + strides[1]});
  }

  /// A new axis, along which the data repeats.
  View with_axis(std::uint32_t axis, Index extent = 1) const {
    View result = *this;
    std::copy(extents + axis, extents + rank, result.extents + axis + 1);
    std::copy(strides + axis, strides + rank, result.strides + axis + 1);
    result.extents[axis] = extent;
    result.strides[axis] = 0;
    ++result.rank;
    return result;
  }

  /// The subview at `position` along the first axis, with that axis removed.
  View operator[](Index position) const {
    View result = slice(position, 1);
    std::copy(extents + 1, extents + rank, result.extents);
    std::copy(strides + 1, strides + rank, result.strides);
    --result.rank;
    return result;
  }

  /// Part of the first axis. Split complex data is not supported.
  View slice(Index first, Index count) const {
    View result = *this;
    if (data != nullptr) {
      result.data = static_cast<std::byte*>(data) + first * strides[0] * dtype_size(dtype);
    }
    result.extents[0] = count;
    return result;
  }

  /// The view must be a matrix.
  View block(Index top, Index left, Index height, Index width) const {
    return slice(top, height).transposed().slice(left, width).transposed();
  }

  /// Split complex data is not supported.
  View real_part() const {
    View result = *this;
    const Index parts = is_complex_dtype(dtype) ? 2 : 1;
    std::for_each(result.strides, result.strides + rank, [&](Index& stride) { stride *= parts; });
    result.batch_stride *= parts;
    result.dtype = real_dtype(dtype);
    result.flags = 0;
    return result;
  }

  View restrided(std::initializer_list<Index> new_extents,
                 std::initializer_list<Index> new_strides) const {
    View result = *this;
    result.rank = static_cast<std::uint32_t>(new_extents.size());
    std::copy(new_extents.begin(), new_extents.end(), result.extents);
    std::copy(new_strides.begin(), new_strides.end(), result.strides);
    return result;
  }
};

constexpr hf_value integer_value(Index value) { return {value, 0, nullptr, 0}; }
constexpr hf_value real_value(double value) { return {0, value, nullptr, 0}; }

/// The argument of a composition's body. For `explain` and plans, the body runs as a rehearsal:
/// nothing is allocated or computed, and nested calls are only assessed.
class Composer {
 public:
  Composer(const Call& call, bool takes_batches, hf_assessment* rehearsal)
      : call_(call),
        own_scratch_(call),
        batch_count_(call.batch_count()),
        batch_total_(takes_batches ? call.batch_total() : 1),
        rehearsal_(rehearsal) {}

  const Call& call() const { return call_; }
  hf_dtype dtype() const { return call_.raw().compute_dtype; }
  View operator[](int view) const { return {call_.view(view)}; }

  /// A packed, row-major temporary for each item of the piece, in the same location as view 0.
  View temporary(std::initializer_list<Index> extents, hf_dtype type) {
    View view{};
    view.dtype = type;
    view.location = call_.view(0).location == HF_CUDA_DEVICE ? HF_CUDA_DEVICE : HF_PAGEABLE_HOST;
    view.device = call_.view(0).device;
    view.rank = static_cast<std::uint32_t>(extents.size());
    view.batch_stride = 1;
    for (std::uint32_t axis = view.rank; axis-- > 0;) {
      view.extents[axis] = extents.begin()[axis];
      view.strides[axis] = view.batch_stride;
      if (__builtin_mul_overflow(view.batch_stride, view.extents[axis], &view.batch_stride)) {
        throw std::bad_alloc();
      }
    }
    const Index bytes_per_element = batch_count_ * dtype_size(type);
    if (rehearsal_ != nullptr) {
      own_bytes_ += view.batch_stride * bytes_per_element;
      rehearsal_->scratch_bytes = std::max(rehearsal_->scratch_bytes, own_bytes_);
    } else {
      view.data = scratch_->bytes(view.batch_stride, bytes_per_element, view.location);
    }
    view.batch_stride = is_shared_ ? 0 : view.batch_stride;
    return view;
  }
  View temporary(std::initializer_list<Index> extents) { return temporary(extents, dtype()); }

  /// Converts `values` to a vector of dtype `type`, shared by every item of the batch.
  View constants(std::span<const double> values, hf_dtype type) {
    View target = temporary({std::ssize(values)}, type);
    target.batch_stride = 0;
    View source = target;
    source.data = const_cast<double*>(values.data());
    source.dtype = HF_FLOAT64;
    source.location = HF_PAGEABLE_HOST;
    convert(source, target, 1);
    return target;
  }
  View constant(double value, hf_dtype type) { return constants({&value, 1}, type)[0]; }

  void run(std::uint32_t import, std::initializer_list<View> views,
           std::initializer_list<hf_value> attributes = {}) {
    static_assert(sizeof(View) == sizeof(hf_view));
    const hf_request request{
        sizeof(hf_request), import,       views.begin(), views.size(), attributes.begin(),
        attributes.size(),  batch_count_, batch_total_};
    const hf_call* call = &call_.raw();
    if (rehearsal_ == nullptr) {
      call_.check(call->host->run(call, &request));
      return;
    }
    hf_assessment child{};
    child.struct_size = sizeof child;
    call_.check(call->host->assess(call, &request, &child));
    rehearsal_->scratch_bytes =
        std::max(rehearsal_->scratch_bytes, own_bytes_ + child.scratch_bytes);
    rehearsal_->threads = std::max(rehearsal_->threads, child.threads);
    rehearsal_->lanes = std::max(rehearsal_->lanes, child.lanes);
    rehearsal_->pairs += std::min(child.pairs, INT64_MAX - rehearsal_->pairs);
  }

  void copy(const View& source, const View& target) { convert(source, target, batch_count_); }

  /// The first element of a float32 or float64 view. A rehearsal gets `typical` instead.
  double read(const View& view, double typical) {
    if (rehearsal_ != nullptr) {
      return typical;
    }
    float single = 0;
    double value = 0;
    const bool is_single = view.dtype == HF_FLOAT32;
    call_.check(call_.raw().host->read(&call_.raw(), &view,
                                       is_single ? static_cast<void*>(&single) : &value));
    return is_single ? single : value;
  }

  /// Whether any element of a bool scalar or vector is true, in any item of the piece. A rehearsal
  /// gets `typical`. An item's result must not depend on the answer that its neighbours cause.
  bool any(const View& flags, bool typical = false) {
    if (rehearsal_ != nullptr) {
      return typical;
    }
    Scratch scratch(call_);
    View copy = flags;
    copy.batch_stride = flags.rank == 0 ? 1 : flags.extents[0];
    const std::span values(scratch.array<bool>(batch_count_ * copy.batch_stride),
                           batch_count_ * copy.batch_stride);
    copy.data = values.data();
    copy.location = HF_PAGEABLE_HOST;
    copy.strides[0] = 1;
    convert(flags, copy, batch_count_);
    return std::ranges::find(values, true) != values.end();
  }

  /// Runs `body`, and then gives back the temporaries that it took.
  template <class Body>
  void in_scope(const Body& body) {
    Scratch inner(call_);
    const Changed scratch(scratch_, &inner);
    const Changed bytes(own_bytes_, own_bytes_);
    body();
  }

  /// Returns `body()`. If `is_shared`, its inputs are the same for every item: it then runs for
  /// one, and the temporaries that it takes serve them all.
  template <class Body>
  auto once_if(bool is_shared, const Body& body) {
    const Changed count(batch_count_, is_shared ? Index{1} : batch_count_);
    const Changed total(batch_total_, is_shared ? Index{1} : batch_total_);
    const Changed shared(is_shared_, is_shared || is_shared_);
    return body();
  }

 private:
  /// Gives a variable a value for as long as this lives.
  template <class T>
  class Changed {
   public:
    Changed(T& variable, T value) : variable_(variable), old_(std::exchange(variable, value)) {}
    Changed(const Changed&) = delete;
    Changed& operator=(const Changed&) = delete;
    ~Changed() { variable_ = old_; }

   private:
    T& variable_;
    T old_;
  };

  void convert(const View& source, const View& target, Index count) {
    if (rehearsal_ == nullptr) {
      call_.check(call_.raw().host->convert(&call_.raw(), &source, &target, count));
    }
  }

  Call call_;
  Scratch own_scratch_;
  Scratch* scratch_ = &own_scratch_;
  Index batch_count_;
  Index batch_total_;
  hf_assessment* rehearsal_;
  Index own_bytes_ = 0;
  bool is_shared_ = false;
};

struct Composition {
  void (*body)(Composer&) = nullptr;
  /// Set to false if the body calls Composer::read, since values differ from item to item.
  bool takes_batches = true;
  /// The fewest items that a piece should have, if more than usual.
  Index (*grain)(const Call&) = nullptr;
};

/// Pieces of small matrices must fill the SIMD lanes of the nested calls.
inline Index grain_for_lanes(const Call& call) {
  Index largest = 1;
  for (const hf_view& view : std::span(call.raw().views, call.raw().view_count)) {
    const auto extent = [&](std::uint32_t axis) {
      return axis < view.rank ? std::min<Index>(view.extents[axis], 1 << 16) : 1;
    };
    largest = std::max(largest, extent(0) * extent(1));
  }
  return largest <= 256 ? 32 : largest <= 1024 ? 16 : 1;
}

/// Adds a composition for each common dtype in `dtypes`. Its views have any strides, and its inputs
/// may be conjugated.
inline void add_composition(Registry& registry, const Contract& contract,
                            const Composition& composition, const Algorithm& algorithm,
                            std::initializer_list<hf_dtype> dtypes = {
                                HF_FLOAT32, HF_FLOAT64, HF_COMPLEX64, HF_COMPLEX128}) {
  static constexpr auto perform = [](const hf_call* call, hf_assessment* rehearsal) {
    return guard(call->error, [&] {
      const auto& self = *static_cast<const Composition*>(call->data);
      Composer composer(Call(call), self.takes_batches, rehearsal);
      self.body(composer);
    });
  };
  hf_kernel kernel{};
  kernel.flags = HF_ANY_LOCATION | (composition.takes_batches ? HF_TAKES_BATCHES : 0);
  kernel.operation = contract.operation;
  kernel.data = &registry.keep(composition);
  kernel.run = [](const hf_call* call) { return perform(call, nullptr); };
  kernel.assess = [](const hf_call* call, hf_assessment* assessment) -> hf_status {
    if ((call->flags & HF_ASSESS_CHILDREN) == 0) {
      const auto& self = *static_cast<const Composition*>(call->data);
      assessment->batch_grain = std::max(self.takes_batches ? grain_for_lanes(Call(call)) : 1,
                                         self.grain != nullptr ? self.grain(Call(call)) : 1);
      assessment->threads = call->thread_count;
      return HF_OK;
    }
    assessment->scratch_bytes = 0;
    return perform(call, assessment);
  };
  for (const hf_dtype dtype : dtypes) {
    std::vector<hf_format>& formats = registry.keep(std::vector<hf_format>());
    for (const hf_operand& operand : contract.operands) {
      formats.push_back({sizeof(hf_format), operand.kind, operand.access,
                         apply_rule(operand.dtype_rule, dtype), HF_STRIDED,
                         operand.access == HF_READ ? std::uint32_t{HF_CONJUGATE} : 0});
    }
    kernel.formats = formats.data();
    kernel.format_count = formats.size();
    registry.add_kernel(kernel, algorithm);
  }
}

}  // namespace hyperfold::sdk
