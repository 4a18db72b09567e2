#pragma once

#include "bindings.hpp"
#include "dispatch/dispatch.hpp"

namespace hyperfold::python {

/// Runs a bound dispatch. Unless the work is tiny, it releases the GIL and lets signals through.
void run(detail::Dispatch& dispatch);

/// While the interpreter shuts down, CPython ends any thread that asks for the GIL by unwinding it.
/// Our frames own Python objects, so that would touch them without the GIL. Such a thread parks.
void take_gil(PyThreadState* state) noexcept;

}  // namespace hyperfold::python
