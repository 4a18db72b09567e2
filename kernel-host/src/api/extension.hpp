#pragma once

#include <hyperfold/extension.hpp>

#include "catalogue/plugin.hpp"

namespace hyperfold::detail {

/// A builder owns this, so that its registrars can tell when it has been sealed.
struct Extension {
  std::shared_ptr<Plugin> plugin;
};

}  // namespace hyperfold::detail
