// Header-only C++20 helpers over plugin.h. A whole plug-in:
//
//   template <class T>
//   struct Twice {
//     static void run(const sdk::Call&, sdk::Vector<const T> x, sdk::Vector<T> y) { ... }
//   };
//
//   HYPERFOLD_PLUGIN(registry) {
//     registry.add_kernels<Twice>(sdk::Numbers{}, "acme.twice");
//   }
#pragma once

#include <hyperfold/plugin.h>

#include <hyperfold/sdk/call.hpp>
#include <hyperfold/sdk/composition.hpp>
#include <hyperfold/sdk/dtype.hpp>
#include <hyperfold/sdk/failure.hpp>
#include <hyperfold/sdk/numeric.hpp>
#include <hyperfold/sdk/operands.hpp>
#include <hyperfold/sdk/registry.hpp>
#include <hyperfold/sdk/views.hpp>

/// Defines the entry function. The block that follows fills `registry`, once for each process.
#define HYPERFOLD_PLUGIN(registry)                                                   \
  static void hyperfold_fill_registry(::hyperfold::sdk::Registry&);                  \
  extern "C" const hf_plugin* hyperfold_plugin() {                                   \
    return ::hyperfold::sdk::publish<hyperfold_fill_registry>({HF_PLUGIN_IDENTITY}); \
  }                                                                                  \
  static void hyperfold_fill_registry(::hyperfold::sdk::Registry&(registry))
