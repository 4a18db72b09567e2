#pragma once

#include "dispatch/dispatch.hpp"

namespace hyperfold::python {

/// Runs a bound dispatch. Unless the work is tiny, it releases the GIL and lets signals through.
void run(detail::Dispatch& dispatch);

}  // namespace hyperfold::python
