#include <dirent.h>

#include <cerrno>
#include <memory>

#include "platform/platform.hpp"

namespace hyperfold::platform {

std::filesystem::path inside(const std::filesystem::path& folder, std::string_view relative) {
  return folder.native() + (folder.native().ends_with('/') ? "" : "/") + std::string(relative);
}

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder) {
  const auto close = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()));
  if (listing == nullptr && errno == ENOMEM) {
    throw std::bad_alloc();
  }
  std::vector<std::filesystem::path> paths;
  while (const dirent* entry = listing != nullptr ? readdir(listing.get()) : nullptr) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      paths.push_back(inside(folder, name));
    }
  }
  return paths;
}

}  // namespace hyperfold::platform
