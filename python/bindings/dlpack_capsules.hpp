#pragma once

#include "bindings.hpp"

namespace hyperfold::python {

/// Consumes what `__dlpack__` returned, in either version. The producer's deleter runs once, when
/// the view dies or as soon as the tensor is refused.
View consume_capsule(const py::object& capsule);

/// A capsule that shares a DeviceArray's memory, and keeps it alive.
py::object export_capsule(const View& view, bool versioned);

}  // namespace hyperfold::python
