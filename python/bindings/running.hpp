#pragma once

#include "bindings.hpp"
#include "dispatch/dispatch.hpp"

namespace hyperfold::python {

/// Runs a bound dispatch. Unless the work is tiny, it releases the GIL and lets signals through.
void run(detail::Dispatch& dispatch);

/// While the interpreter shuts down, CPython ends any thread that asks for the GIL by unwinding it.
/// Our frames own Python objects, so that would touch them without the GIL. Such a thread parks.
void take_gil(PyThreadState* state) noexcept;

/// Runs `action(state)`, which may take the GIL with that state if it gives it back.
void without_gil(const std::function<void(PyThreadState*)>& action);

/// Context::convert, without the GIL if a device has to be waited for.
void convert(const Context& context, const Tensor& source, const Tensor& target);

}  // namespace hyperfold::python
