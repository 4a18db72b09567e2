#include <pybind11/stl.h>

#include "call.hpp"
#include "dispatch/overlap.hpp"
#include "dlpack_capsules.hpp"
#include "numpy_arrays.hpp"
#include "programs.hpp"
#include "programs/calls.hpp"
#include "reduced_axes.hpp"
#include "running.hpp"
#include "torch_tensors.hpp"

namespace hyperfold::python {

py::object reallocate(const Context& context, Tensor& tensor) {
  return tensor.location == DataLocation::CudaDevice
             ? allocate_on_device(context, tensor, tensor.device)
             : allocate_bytes(tensor);
}

View packed_copy(const Context& context, const Tensor& source, DType dtype) {
  View copy{source};
  copy.tensor.dtype = dtype;
  copy.tensor.conjugated = copy.tensor.read_only = false;
  if (source.data == nullptr && source.size() > 0) {  // A plan's example has no values.
    copy.tensor.strides = row_major_strides(source.shape);
    copy.owner = py::none();
    return copy;
  }
  copy.owner = reallocate(context, copy.tensor);
  convert(context, source, copy.tensor);
  return copy;
}

Tensor unrounded_tensor(const View& view) {
  const Tensor& values = view.unrounded.cast<const View&>().tensor;
  Tensor tensor = view.tensor;
  tensor.data = values.data;
  tensor.dtype = values.dtype;
  return tensor;
}

void bind_views(py::module_& module) {
  module.def("parse_axes", [](const char* label, py::handle axis, std::size_t rank) {
    return labelled(label, [&] { return to_tuple(parse_axes(label, axis.ptr(), rank)); });
  });
  py::class_<View>(module, "View")
      .def_static("of_array",
                  [](const py::object& array, std::string_view dtype) -> std::optional<View> {
                    View view{{}, array};
                    return read_array(array.ptr(), dtype_named(dtype), view.tensor)
                               ? std::optional(view)
                               : std::nullopt;
                  })
      .def_static("of_plain_arrays",
                  [](const py::dict& operands) -> py::object {
                    py::list views;
                    std::size_t tensors = 0;
                    for (const auto& [name, array] : operands) {
                      View view{{}, py::reinterpret_borrow<py::object>(array)};
                      if (read_plain_tensor(array.ptr(), view.tensor)) {
                        view.framework = framework_of_plain_tensors();
                        ++tensors;
                      } else if (!read_plain_array(array.ptr(), view.tensor)) {
                        return py::none();
                      }
                      views.append(std::move(view));
                    }
                    return tensors == 0 || tensors == views.size() ? py::object(views) : py::none();
                  })
      .def_static("of_plain_tensor",
                  [](const py::object& tensor) -> std::optional<View> {
                    View view{{}, tensor};
                    if (!read_plain_tensor(tensor.ptr(), view.tensor, true)) {
                      return std::nullopt;
                    }
                    view.framework = framework_of_plain_tensors();
                    return view;
                  })
      .def_static(
          "without_data",
          [](const std::vector<Index>& shape, std::string_view dtype, std::optional<int> device) {
            const Tensor packed(nullptr, dtype_named(dtype), Shape(shape));
            return View{device ? packed.on_device(*device) : packed, py::none()};
          })
      .def_static("of_traced",
                  [](const py::object& owner, const py::object& framework,
                     const ProgramBuilder::Value& value) {
                    return View{.tensor = detail::stand_in_for(value),
                                .owner = owner,
                                .framework = framework,
                                .is_traced = true};
                  })
      .def_property_readonly(
          "traced", [](const View& self) { return self.is_traced ? self.owner : py::none(); })
      .def_static("of_capsule", consume_capsule)
      .def("to_capsule", export_capsule)
      .def_property(
          "literal", [](const View& self) { return self.tensor.literal; },
          [](View& self, bool literal) { self.tensor.literal = literal; })
      .def_property_readonly("device",
                             [](const View& self) {
                               return self.tensor.location == DataLocation::CudaDevice
                                          ? std::optional(self.tensor.device)
                                          : std::nullopt;
                             })
      .def_readwrite("framework", &View::framework)
      .def_readwrite("labels", &View::labels)
      .def_property(
          "unrounded",
          [](const View& self) {
            return self.unrounded.is_none()
                       ? std::nullopt
                       : std::optional(View{unrounded_tensor(self), self.unrounded});
          },
          [](View& self, py::object values) { self.unrounded = std::move(values); })
      .def_readonly("copied", &View::copied)
      .def_property_readonly("dtype", [](const View& self) { return name_of(self.tensor.dtype); })
      .def_property_readonly("ndim", [](const View& self) { return self.tensor.rank(); })
      .def_property_readonly("shape", [](const View& self) { return to_tuple(self.tensor.shape); })
      .def_property_readonly("strides",
                             [](const View& self) { return to_tuple(self.tensor.strides); })
      .def_property_readonly("read_only", [](const View& self) { return self.tensor.read_only; })
      .def_property_readonly("is_conjugated",
                             [](const View& self) { return self.tensor.conjugated; })
      .def("overlaps",
           [](const View& self, const View& other) {
             return detail::may_overlap(self.tensor, other.tensor);
           })
      .def("overlaps_itself",
           [](const View& self) { return detail::may_overlap_itself(self.tensor); })
      .def(
          "restrided",
          [](View self, const std::vector<Index>& shape, const std::vector<Index>& strides,
             Index offset) {
            self.tensor.shape.assign(shape);
            self.tensor.strides.assign(strides);
            self.tensor.data =
                static_cast<std::byte*>(self.tensor.data) + offset * size_of(self.tensor.dtype);
            self.labels = py::none();
            if (offset != 0) {
              self.unrounded = py::none();
            }
            return self;
          },
          py::arg(), py::arg(), py::arg() = 0)
      .def("moved_last",
           [](View self, const char* label, py::handle axis, bool keepdims) {
             const Shape axes =
                 labelled(label, [&] { return parse_axes(label, axis.ptr(), self.tensor.rank()); });
             self.added_axes = move_last(self.tensor, axes, keepdims);
             self.labels = py::none();
             return std::pair(self, axes.size());
           })
      .def("merged_last",
           [](View self, std::size_t count) {
             count = merge_last(self.tensor, count);
             return std::pair(self, count);
           })
      .def("conjugated",
           [](View self) {
             self.tensor.conjugated = !self.tensor.conjugated;
             return self;
           })
      .def("weakened",
           [](View self) {
             self.tensor.weak = true;
             return self;
           })
      .def("transposed",
           [](View self) {
             self.tensor = self.tensor.transposed();
             if (!self.labels.is_none()) {
               self.labels =
                   from_package("_arrays.labels", "transposed")(self.labels, self.tensor.rank());
             }
             return self;
           })
      .def("converted",
           [](const View& self, std::string_view dtype, const py::object& context) {
             View copy = packed_copy(Context(BoundContext::of(context.ptr()).context), self.tensor,
                                     dtype_named(dtype));
             copy.framework = self.framework;
             return copy;
           })
      .def("copy_to", [](const View& self, const View& target, const py::object& context) {
        convert(Context(BoundContext::of(context.ptr()).context), self.tensor, target.tensor);
      });
}

}  // namespace hyperfold::python
