#include "catalogue/identity.hpp"

#include <hyperfold/operation_id.hpp>
#include <iterator>
#include <sstream>

#include "catalogue/table.hpp"

namespace hyperfold::detail {
namespace {

std::vector<std::string> sorted_words(const char* list) {
  std::istringstream stream(text_or_empty(list));
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  std::ranges::sort(words);
  return words;
}

}  // namespace

void check_abi(std::uint32_t major, std::uint32_t minor) {
  if (major != HF_ABI_MAJOR || minor > HF_ABI_MINOR) {
    reject("it needs ABI ", major, ".", minor, " but this host has ABI ", HF_ABI_MAJOR, ".",
           HF_ABI_MINOR, "; rebuild it against this SDK or change the host's version");
  }
}

hf_plugin read_descriptor(const hf_plugin* descriptor) {
  if (descriptor == nullptr) {
    reject("its entry function returned null");
  }
  check_abi(descriptor->abi_major, descriptor->abi_minor);
  return read_struct<hf_plugin>(descriptor, "the descriptor");
}

Identity identity_of(const hf_plugin& descriptor) {
  Identity identity{text_or_empty(descriptor.id),
                    text_or_empty(descriptor.version),
                    descriptor.abi_major,
                    descriptor.abi_minor,
                    text_or_empty(descriptor.owned_namespace),
                    sorted_words(descriptor.implements),
                    sorted_words(descriptor.required_plugins),
                    sorted_words(descriptor.cpu_features)};
  if (!is_word(identity.id) || !is_word(identity.version)) {
    reject("its id is \"", identity.id, "\" and its version \"", identity.version,
           "\"; expected letters, digits and _.+- in both");
  }
  if (!identity.owned_namespace.empty() && !is_dotted_name(identity.owned_namespace)) {
    reject("its namespace is \"", identity.owned_namespace,
           "\"; expected identifiers joined by dots");
  }
  return identity;
}

void check_same_identity(const Identity& manifest, const Identity& binary) {
  const auto compare = [](std::string_view key, const auto& stated, const auto& built) {
    if (stated != built) {
      reject("the manifest disagrees with its library: \"", key, "\" is \"", stated,
             "\" in the manifest but \"", built, "\" in the library; rebuild the plug-in");
    }
  };
  compare("id", manifest.id, binary.id);
  compare("version", manifest.version, binary.version);
  compare("abi minor", manifest.abi_minor, binary.abi_minor);
  compare("namespace", manifest.owned_namespace, binary.owned_namespace);
  compare("implements", join(manifest.implements), join(binary.implements));
  compare("requires", join(manifest.required_plugins), join(binary.required_plugins));
  compare("cpu_features", join(manifest.cpu_features), join(binary.cpu_features));
}

bool is_word(std::string_view text) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
  return !text.empty() && text.find_first_not_of(allowed) == std::string_view::npos;
}

}  // namespace hyperfold::detail
