// Programs as custom calls of XLA, which is how they run under jax.jit.
#pragma once

#include "bindings.hpp"

namespace hyperfold::python {

/// Lets compiled code find the program by `key` for as long as the returned object lives.
py::object offer_to_xla(const Context& context, const Program& program, std::uint64_t key);

/// The capsule that jax.ffi.register_ffi_target takes.
py::capsule xla_handler();

}  // namespace hyperfold::python
