#pragma once

#include <hyperfold/plugin.h>

#include <filesystem>

namespace hyperfold::detail {

/// Opens a library for good, and returns what its entry function does. `path` is absolute.
const hf_plugin* open_plugin_library(const std::filesystem::path& path);

}  // namespace hyperfold::detail
