#include "loading/library.hpp"

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <hyperfold/context.hpp>
#include <map>

#include "catalogue/table.hpp"
#include "platform/platform.hpp"

namespace hyperfold {

std::filesystem::path bundled_plugin_directory() {
  return platform::inside(boost::dll::this_line_location().parent_path(), "hyperfold/plugins");
}

namespace detail {
namespace {

/// Whether the file differs from the one that this process first opened by that path.
bool was_replaced(const std::filesystem::path& path) {
  using Stamp = std::pair<std::uintmax_t, std::filesystem::file_time_type>;
  std::error_code ignored;
  const Stamp stamp{file_size(path, ignored), last_write_time(path, ignored)};
  const auto lock = platform::lock_against_fork();
  static auto& first_seen = *new std::map<std::filesystem::path, Stamp>;  // Outlives exit().
  return first_seen.emplace(path, stamp).first->second != stamp;
}

}  // namespace

const hf_plugin* open_plugin_library(const std::filesystem::path& path, bool must_be_current) {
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
  if (was_replaced(path) && must_be_current) {
    reject("the library ", path.string(), " has changed since this process opened it, and ",
           "libraries are never unloaded; restart the process");
  }
  if (!library.has(entry_name)) {
    reject("the library ", path.string(), " has no entry symbol \"", entry_name, "\"");
  }
  try {
    return library.get<const hf_plugin*()>(entry_name)();
  } catch (...) {
    reject("its entry function threw an exception");
  }
}

}  // namespace detail
}  // namespace hyperfold
