#pragma once

#include "bindings.hpp"

namespace hyperfold::python {

/// Consumes what `__dlpack__` returned, in either version. The producer's deleter runs once, when
/// the view dies or as soon as the tensor is refused.
View consume_capsule(const py::object& capsule);

}  // namespace hyperfold::python
