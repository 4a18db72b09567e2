// The C++ API of the Hyperfold host.
#pragma once

#include <hyperfold/context.hpp>
#include <hyperfold/context_builder.hpp>
#include <hyperfold/cuda.hpp>
#include <hyperfold/description.hpp>
#include <hyperfold/error.hpp>
#include <hyperfold/execution.hpp>
#include <hyperfold/executor.hpp>
#include <hyperfold/explanation.hpp>
#include <hyperfold/extension.hpp>
#include <hyperfold/host_arrays.hpp>
#include <hyperfold/operation_id.hpp>
#include <hyperfold/placement.hpp>
#include <hyperfold/plan.hpp>
#include <hyperfold/program.hpp>
#include <hyperfold/resource_limits.hpp>
#include <hyperfold/tensor.hpp>
#include <hyperfold/trace.hpp>
#include <hyperfold/types.hpp>

namespace hyperfold {
using HyperfoldContext = Context;
using HyperfoldContextBuilder = ContextBuilder;
}  // namespace hyperfold

/// The same names, for code that spells the namespace with a capital.
namespace Hyperfold = hyperfold;  // NOLINT(misc-unused-alias-decls)
