// Any text is a well-formed manifest, or is refused with a short message that names the file.
#include <algorithm>
#include <hyperfold/error.hpp>
#include <hyperfold/operation_id.hpp>

#include "loading/manifest.hpp"
#include "require.hpp"

namespace {

using namespace hyperfold;

void check_accepted(const detail::Manifest& manifest) {
  const detail::Identity& identity = manifest.identity;
  require(detail::is_word(identity.id) && detail::is_word(identity.version), "a malformed id");
  require(identity.owned_namespace.empty() || is_dotted_name(identity.owned_namespace),
          "a malformed namespace");
  require(std::ranges::all_of(identity.implements, is_dotted_name) &&
              std::ranges::all_of(identity.required_plugins, detail::is_word) &&
              std::ranges::all_of(identity.cpu_features, detail::is_word),
          "a malformed list");
  require(manifest.library.native().starts_with("/folder/") &&
              !manifest.library.native().contains('\0'),
          "the library is not relative to the manifest: " + manifest.library.native());
}

void check_refusal(const Error& error) {
  const std::string message = error.what();
  require(error.kind() == ErrorKind::Plugin, "not a plug-in error: " + message);
  require(message.starts_with("/folder/fuzzed.json:"), "the file is not named: " + message);
  require(message.size() < 400, "too long to read: " + message);
  require(std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; }),
          "a control character in: " + message);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    check_accepted(detail::Manifest::parse("/folder/fuzzed.json", std::string(data, data + size)));
  } catch (const Error& error) {
    check_refusal(error);
  }
  return 0;
}
