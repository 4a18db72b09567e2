// Copying between formats and places, through the plug-ins' converters.
#pragma once

#include "dispatch/scope.hpp"
#include "dispatch/view.hpp"

namespace hyperfold::detail {

hf_status convert(const Scope& scope, Index threads, const hf_view& source, const hf_view& target,
                  Index count, hf_error& error);

/// Copies a whole tensor, and waits for it. Throws.
void convert(const ContextState& context, const Tensor& source, const Tensor& target,
             Cancellation* cancellation = nullptr);

}  // namespace hyperfold::detail
