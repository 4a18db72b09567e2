#pragma once

#include <hyperfold/plugin.h>

#include <string>
#include <vector>

namespace hyperfold::detail {

/// What both a manifest and its binary say about a plug-in. Lists are sorted.
struct Identity {
  std::string id;
  std::string version;
  std::uint32_t abi_major = 0;
  std::uint32_t abi_minor = 0;
  std::string owned_namespace;
  std::vector<std::string> implements;
  std::vector<std::string> required_plugins;
  std::vector<std::string> cpu_features;
};

/// Throws unless this host can serve a plug-in that needs the given ABI.
void check_abi(std::uint32_t major, std::uint32_t minor);

/// Checks the version and size of a descriptor, and copies the part that this host knows.
hf_plugin read_descriptor(const hf_plugin* descriptor);

Identity identity_of(const hf_plugin& descriptor);

/// Throws at the first difference.
void check_same_identity(const Identity& manifest, const Identity& binary);

/// Letters, digits and `_.+-`: the form of ids, versions and CPU features.
bool is_word(std::string_view text);

}  // namespace hyperfold::detail
