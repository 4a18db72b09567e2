#include "loading/loader.hpp"

#include <cerrno>

#include "catalogue/table.hpp"
#include "loading/library.hpp"
#include "platform/platform.hpp"
#include "spelling.hpp"

namespace hyperfold::detail {
namespace {

namespace fs = std::filesystem;

/// Throws if a failed stream or entry function left ENOMEM in errno; clear errno beforehand. The
/// plug-in is not at fault then, so it must not be skipped as broken.
void check_memory() {
  if (errno == ENOMEM) {
    throw std::bad_alloc();
  }
}

/// Runs `step`, and makes whatever the host throws in it a plug-in error about `subject`.
template <class Step>
void about(const std::string& subject, const Step& step) {
  errno = 0;
  try {
    step();
  } catch (const Error& error) {
    check_memory();
    const std::string_view cause = error.what();
    reject(cause.starts_with(subject + ":") ? "" : subject + ": ", cause, "; nothing was loaded");
  }
}

bool is_manifest(const fs::path& path) {
  return path.extension() == ".json" || path.extension() == ".JSON";
}

std::string folder_of(const fs::path& manifest) {
  return manifest.parent_path().filename().string();
}

std::vector<fs::path> bundled_manifests(const fs::path& directory) {
  std::vector<fs::path> paths;
  for (const auto& folder : platform::list_folder(directory)) {
    for (const auto& file : platform::list_folder(folder)) {
      if (is_manifest(file)) {
        paths.push_back(file);
      }
    }
  }
  std::ranges::sort(paths);
  return paths;
}

/// The manifest of a library, if that is one of the bundled ones.
std::optional<Manifest> bundled_manifest_of(const fs::path& library) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(library, ignored).parent_path();
  for (const fs::path& path : bundled_manifests(bundled_plugin_directory())) {
    if (fs::equivalent(path.parent_path(), folder, ignored)) {
      Manifest manifest = Manifest::read(path);
      if (fs::equivalent(manifest.library, library, ignored)) {
        return manifest;
      }
    }
  }
  return std::nullopt;
}

PluginRecord skipped(const fs::path& path, const Identity& identity, std::string reason) {
  const std::vector<std::string> missing = missing_cpu_features(identity);
  return {identity.id, identity.version,  folder_of(path), path,           false,
          false,       std::move(reason), missing,         missing.empty()};
}

/// Throws unless something called `name` was loaded.
void check_selected(const std::string& name, const std::vector<PluginRecord>& records) {
  std::vector<std::string> reasons;
  std::vector<std::string> folders;
  for (const PluginRecord& record : records) {
    if (record.id == name || record.folder == name) {
      if (record.loaded) {
        return;
      }
      reasons.push_back(concat(record.path.string(), ": ", record.reason));
    }
    folders.push_back(record.folder);
  }
  if (!reasons.empty()) {
    reject("cannot load \"", name, "\": ", join(reasons, "; "));
  }
  std::ranges::sort(folders);
  folders.erase(std::ranges::unique(folders).begin(), folders.end());
  reject("no bundled plug-in is called \"", name, "\"", suggestion(name, folders),
         "; there are: ", join(folders));
}

}  // namespace

std::vector<std::string> missing_cpu_features(const Identity& identity) {
  std::vector<std::string> missing;
  std::ranges::set_difference(identity.cpu_features, cpu_features(), std::back_inserter(missing));
  return missing;
}

void Loader::load_bundle(const fs::path& directory,
                         const std::optional<std::vector<std::string>>& names) {
  std::vector<Manifest> waiting;
  std::vector<PluginRecord> left_out;
  const auto is_selected = [&](const std::string& name) {
    return !names || std::ranges::count(*names, name) > 0;
  };
  for (const fs::path& path : bundled_manifests(directory)) {
    errno = 0;
    try {
      Manifest manifest = Manifest::read(path);
      if (is_selected(folder_of(path)) || is_selected(manifest.identity.id)) {
        waiting.push_back(std::move(manifest));
      } else {
        left_out.push_back({manifest.identity.id,
                            manifest.identity.version,
                            folder_of(path),
                            path,
                            false,
                            false,
                            "it was not among the plug-ins asked for",
                            {}});
      }
    } catch (const Error& error) {
      check_memory();
      Identity unknown;
      unknown.id = path.stem().string();
      left_out.push_back(skipped(path, unknown, error.what()));
    }
  }

  while (!waiting.empty()) {
    // Take a plug-in whose dependencies are loaded. If there is none, the first fails and says why.
    auto next = std::ranges::find_if(waiting, [&](const Manifest& manifest) {
      return std::ranges::all_of(manifest.identity.required_plugins,
                                 [&](const std::string& id) { return is_loaded(id); });
    });
    next = next == waiting.end() ? waiting.begin() : next;
    errno = 0;
    try {
      load_manifest(*next, Precedence::Bundled);
    } catch (const Error& error) {
      check_memory();
      left_out.push_back(skipped(next->path, next->identity, error.what()));
    }
    waiting.erase(next);
  }

  records_.insert(records_.end(), left_out.begin(), left_out.end());
  for (const std::string& name : names.value_or(std::vector<std::string>{})) {
    if (records_.empty()) {
      reject("cannot load \"", name, "\": no bundled plug-ins were found in ", directory.string());
    }
    check_selected(name, records_);
  }
}

void Loader::load_file(const fs::path& path, Precedence precedence) {
  about(path.string(), [&] {
    if (path.empty() || path.native().find('\0') != std::string::npos) {
      reject("expected the path of a manifest or a library");
    }
    if (is_manifest(path)) {
      load_manifest(Manifest::read(path), precedence);
    } else {
      // Check CPU features before opening: even the entry function may use missing instructions.
      if (const auto manifest = bundled_manifest_of(path)) {
        check_requirements(manifest->identity);
      }
      commit(read_descriptor(open_plugin_library(fs::absolute(path), true)), precedence, path,
             path);
    }
  });
}

void Loader::add(const hf_plugin& descriptor, Precedence precedence) {
  about(concat("\"", text_or_empty(descriptor.id), "\""),
        [&] { commit(read_descriptor(&descriptor), precedence, {}, {}); });
}

void Loader::load_manifest(const Manifest& manifest, Precedence precedence) {
  check_abi(manifest.identity.abi_major, manifest.identity.abi_minor);
  check_requirements(manifest.identity);
  // Accept a replaced bundled library, so that a running program survives a reinstallation.
  const hf_plugin descriptor =
      read_descriptor(open_plugin_library(manifest.library, precedence != Precedence::Bundled));
  check_same_identity(manifest.identity, identity_of(descriptor));
  commit(descriptor, precedence, manifest.path, manifest.library);
}

void Loader::check_requirements(const Identity& identity) const {
  if (const std::vector<std::string> missing = missing_cpu_features(identity); !missing.empty()) {
    reject("it needs ", join(missing), ", which this CPU or operating system does not offer");
  }
  for (const std::string& id : identity.required_plugins) {
    if (!is_loaded(id)) {
      reject("it requires the plug-in \"", id, "\", which is not loaded");
    }
  }
}

void Loader::commit(const hf_plugin& descriptor, Precedence precedence, const fs::path& path,
                    const fs::path& library) {
  check_requirements(identity_of(descriptor));
  plugins_.reserve(plugins_.size() + 1);
  records_.reserve(records_.size() + 1);
  auto plugin = std::make_shared<Plugin>(descriptor, precedence, plugins_);
  PluginRecord record{plugin->identity.id,
                      plugin->identity.version,
                      precedence == Precedence::Bundled ? folder_of(path) : "",
                      path.empty() ? path : fs::absolute(path),
                      true,
                      precedence == Precedence::Fallback,
                      "",
                      {}};
  record.library = library.empty() ? library : fs::absolute(library);
  // Nothing below can throw.
  plugins_.push_back(std::move(plugin));
  records_.push_back(std::move(record));
}

bool Loader::is_loaded(const std::string& id) const {
  return std::ranges::any_of(plugins_,
                             [&](const auto& plugin) { return plugin->identity.id == id; });
}

}  // namespace hyperfold::detail
