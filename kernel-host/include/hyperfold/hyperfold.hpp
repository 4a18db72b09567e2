// The C++ API of the Hyperfold host.
#pragma once

#include <hyperfold/context.hpp>
#include <hyperfold/context_builder.hpp>
#include <hyperfold/error.hpp>
#include <hyperfold/explanation.hpp>
#include <hyperfold/operation_id.hpp>
#include <hyperfold/tensor.hpp>
#include <hyperfold/trace.hpp>
#include <hyperfold/types.hpp>
