// What a call with device operands needs besides: choosing a device, and bringing operands to it.
#include "devices/device_work.hpp"
#include "dispatch/dispatch.hpp"

namespace hyperfold::detail {
namespace {

int first_device(const CallShape& shape, std::size_t first, std::size_t end) {
  for (std::size_t index = first; index < end; ++index) {
    if (is_device(shape.views()[index].location)) {
      return shape.views()[index].device;
    }
  }
  return no_device;
}

/// A named span in a profiler's timeline.
class Range {
 public:
  Range(const Driver& driver, const std::string& name) : driver_(driver) {
    driver.begin_range(name.c_str());
  }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { driver_.end_range(); }

 private:
  const Driver& driver_;
};

}  // namespace

int Dispatch::device_for_outputs() const {
  const int first_input = first_device(shape_, 0, shape_.contract().input_count);
  return first_input == no_device ? no_device
                                  : scope_.context.devices.choose(first_input, no_device);
}

void Dispatch::choose_device() {
  const Contract& contract = shape_.contract();
  Devices& devices = scope_.context.devices;
  device_ = scope_.work != nullptr
                ? scope_.work->device()
                : devices.choose(first_device(shape_, 0, contract.input_count),
                                 first_device(shape_, contract.input_count, views_.size()));
  scope_.threads = 1;
  // Nested calls are rehearsed on the device of the call that is being explained.
  const bool checks_devices = scope_.parent == nullptr || request_.will_run;
  for (std::size_t index = 0; index < views_.size(); ++index) {
    const hf_view& view = views_[index];
    if (!is_device(view.location)) {
      continue;
    }
    try {
      if (checks_devices) {
        devices.check_operand(view.device, device_);
      }
    } catch (const Error& error) {
      fail(error.kind(), contract.views[index].name, " is on CUDA device ", view.device, ", but ",
           error.what());
    }
  }
  for (std::size_t index = 0; index < views_.size(); ++index) {
    check_device_operand(index);
    views_[index].location = HF_CUDA_DEVICE;
    views_[index].device = device_;
  }
  if (checks_devices) {
    devices.get_for_running(device_);
  }
}

void Dispatch::check_device_operand(std::size_t index) const {
  const Tensor& tensor = shape_.tensor(index);
  const std::string& name = shape_.contract().views[index].name;
  const bool is_output = index >= shape_.contract().input_count;
  if (tensor.location != DataLocation::CudaDevice) {
    if (is_output || !tensor.literal) {
      fail(ErrorKind::NoKernel, name, " is on the host but another operand is on a CUDA device; ",
           "nothing is copied between them unasked, so move one");
    }
    return;
  }
  if (reinterpret_cast<std::uintptr_t>(tensor.data) % stride_unit(views_[index]) != 0) {
    fail(ErrorKind::Value, name, " is not aligned for ", name_of(tensor.dtype), " on a device");
  }
  if (is_output && tensor.device != device_ && !is_dense(tensor)) {
    fail(ErrorKind::Value, name, " has gaps, and is not on device ", device_,
         ", where the call runs; expected packed memory");
  }
}

void Dispatch::run_on_device() {
  std::optional<DeviceWork> own;
  DeviceWork& work = scope_.work != nullptr ? *scope_.work : own.emplace(scope_.context, device_);
  scope_.work = &work;
  const Range range(work.driver(), shape_.contract().id.name());
  const std::size_t depth = work.depth();

  std::vector<std::pair<Tensor, const Tensor*>> results;
  for (std::size_t index = 0; index < views_.size(); ++index) {
    if (const Tensor& far = shape_.tensor(index); !work.holds(far)) {
      const Tensor near = work.mirror(far);
      const hf_access access = shape_.contract().views[index].access;
      if (access != HF_WRITE) {
        work.transfer(far, near);
      }
      if (access != HF_READ) {
        results.emplace_back(near, &far);
      }
      views_[index].data = near.data;
      views_[index].imaginary = near.imaginary;
    }
  }
  if ((kernel_->declared.flags & HF_TAKES_OUTER_AXES) != 0 && fold_.total() > 0) {
    fold_.absorb_outer_axes(views_);
  }
  run_schedule();
  for (const auto& [near, far] : results) {
    work.transfer(near, *far);
  }
  work.release_to(depth);
  if (own) {
    own->finish();
  }
}

Execution Dispatch::submit_to_device(const Context& context) {
  DeviceWork work(scope_.context, device_);
  scope_.work = &work;
  run();
  return work.detach(context);
}

Index Dispatch::items_per_device_piece() const {
  const bool needs_no_scratch =
      (kernel_->declared.flags & HF_TAKES_OUTER_AXES) != 0 && adapted_ == 0;
  // Scratch is a small multiple of the largest operand, and this many elements fill any device.
  constexpr Index elements_per_piece = Index{1} << 26;
  Index largest = 1;
  for (const hf_view& view : views_) {
    largest = std::max(largest, element_count(view));
  }
  return needs_no_scratch ? fold_.total() : std::max<Index>(1, elements_per_piece / largest);
}

}  // namespace hyperfold::detail
