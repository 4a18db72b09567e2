#pragma once

#include <hyperfold/context.hpp>

#include "catalogue/catalogue.hpp"
#include "devices/devices.hpp"
#include "scheduling/placement.hpp"
#include "scheduling/submissions.hpp"
#include "scheduling/tracer.hpp"

namespace hyperfold::detail {

/// What the copies of a Context share. The pools come last so that their threads stop before
/// any plug-in's instance is destroyed.
struct ContextState {
  ContextState(ContextOptions chosen, std::vector<PluginRecord> listed, const Plugins& plugins)
      : options(std::move(chosen)),
        records(std::move(listed)),
        catalogue(plugins),
        devices(options, catalogue),
        pools(options) {}

  ContextOptions options;
  std::vector<PluginRecord> records;
  Catalogue catalogue;
  mutable Devices devices;
  mutable Tracer tracer;
  mutable Submissions submissions;
  mutable Pools pools;
};

}  // namespace hyperfold::detail
