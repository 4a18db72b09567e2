#include "loading/library.hpp"

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <hyperfold/context.hpp>

#include "catalogue/table.hpp"
#include "platform/platform.hpp"

namespace hyperfold {

std::filesystem::path bundled_plugin_directory() {
  return boost::dll::this_line_location().parent_path() / "hyperfold" / "plugins";
}

namespace detail {

const hf_plugin* open_plugin_library(const std::filesystem::path& path) {
  namespace dll = boost::dll;
  constexpr const char* entry_name = "hyperfold_plugin";

  if (const std::string fault = platform::library_fault(path); !fault.empty()) {
    reject("the library ", path.string(), " ", fault);
  }
  dll::shared_library library;
  try {
    // Bind now, so that a missing symbol is an error here and not a crash in a kernel.
    library.load(path, dll::load_mode::rtld_now | dll::load_mode::rtld_local |
                           static_cast<dll::load_mode::type>(platform::stay_resident_flag));
  } catch (const std::system_error& error) {
    reject("the library ", path.string(), " cannot be opened: ", error.what());
  }
  if (!library.has(entry_name)) {
    reject("the library ", path.string(), " has no entry symbol \"", entry_name, "\"");
  }
  return library.get<const hf_plugin*()>(entry_name)();
}

}  // namespace detail
}  // namespace hyperfold
