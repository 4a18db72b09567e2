#include "xla.hpp"

#include <map>
#include <mutex>

#include "xla_frame.hpp"

namespace hyperfold::python {
namespace {

struct Offered {
  Context context;
  Program program;
};

struct Offers {
  std::mutex mutex;
  std::map<std::uint64_t, std::weak_ptr<const Offered>> by_key;
};

/// Never destroyed: XLA's threads may be running while the process exits.
Offers& offers() {
  static Offers& all = *new Offers;
  return all;
}

std::shared_ptr<const Offered> find_offer(std::uint64_t key) {
  const std::scoped_lock lock(offers().mutex);
  const auto found = offers().by_key.find(key);
  return found == offers().by_key.end() ? nullptr : found->second.lock();
}

DType dtype_of_element(xla::Element element) {
  switch (element) {
    case xla::Element::Bool: return DType::Bool;
    case xla::Element::Int32: return DType::Int32;
    case xla::Element::Int64: return DType::Int64;
    case xla::Element::Float16: return DType::Float16;
    case xla::Element::BFloat16: return DType::BFloat16;
    case xla::Element::Float32: return DType::Float32;
    case xla::Element::Float64: return DType::Float64;
    case xla::Element::Complex64: return DType::Complex64;
    case xla::Element::Complex128: return DType::Complex128;
  }
  return DType::None;
}

std::vector<Tensor> tensors_of(const xla::Buffers& buffers) {
  std::vector<Tensor> tensors;
  for (const xla::Buffer* buffer : std::span(buffers.items, buffers.count)) {
    tensors.emplace_back(buffer->data, dtype_of_element(buffer->element),
                         Shape(std::span(buffer->extents, buffer->rank)));
  }
  return tensors;
}

/// Runs on XLA's threads, without the GIL. Returns null, or an error of XLA's.
void* handle_frame(xla::Frame* frame) noexcept {
  if (xla::Extension* asked = frame->head.extension;
      asked != nullptr && asked->kind == xla::metadata_extension) {
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(asked)->metadata;
    metadata.version = {{sizeof(xla::Version), nullptr}, xla::major_version, xla::minor_version};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    const auto offer =
        frame->attributes.count == 1
            ? find_offer(*static_cast<const std::uint64_t*>(frame->attributes.items[0]->value))
            : nullptr;
    if (offer == nullptr) {
      fail(ErrorKind::Value,
           "this code was compiled with a Hyperfold program that the process does not have; "
           "trace the function again");
    }
    offer->context.execute(offer->program, tensors_of(frame->inputs), tensors_of(frame->outputs),
                           {.on_failure = OnFailure::FillNan});
    return nullptr;
  } catch (const std::exception& error) {
    xla::ErrorArguments arguments{
        {sizeof(xla::ErrorArguments), nullptr}, error.what(), xla::internal_error};
    return frame->api->make_error(&arguments);
  }
}

}  // namespace

py::object offer_to_xla(const Context& context, const Program& program, std::uint64_t key) {
  using Shared = std::shared_ptr<const Offered>;
  // Only a thread with the GIL adds offers, so none can come between this and the lock.
  Shared offer = find_offer(key);
  if (offer == nullptr) {
    offer = std::make_shared<const Offered>(context, program);
    const std::scoped_lock lock(offers().mutex);
    std::erase_if(offers().by_key, [](const auto& each) { return each.second.expired(); });
    offers().by_key[key] = offer;
  }
  return py::capsule(new Shared(offer), [](void* held) { delete static_cast<Shared*>(held); });
}

py::capsule xla_handler() { return py::capsule(reinterpret_cast<void*>(handle_frame)); }

}  // namespace hyperfold::python
