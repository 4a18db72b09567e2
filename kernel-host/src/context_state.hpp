#pragma once

#include <hyperfold/context.hpp>

#include "catalogue/catalogue.hpp"
#include "scheduling/tracer.hpp"
#include "scheduling/worker_pool.hpp"

namespace hyperfold::detail {

/// What the copies of a Context share. The pool is declared last so that its threads stop before
/// any plug-in's instance is destroyed.
struct ContextState {
  ContextState(ContextOptions chosen, std::vector<PluginRecord> listed, const Plugins& plugins,
               Index threads)
      : options(std::move(chosen)), records(std::move(listed)), catalogue(plugins), pool(threads) {}

  ContextOptions options;
  std::vector<PluginRecord> records;
  Catalogue catalogue;
  mutable Tracer tracer;
  mutable WorkerPool pool;
};

}  // namespace hyperfold::detail
