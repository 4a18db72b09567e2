// What the C++ tests share.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <hyperfold/hyperfold.hpp>
#include <hyperfold/plugin.hpp>
#include <numeric>
#include <vector>

using namespace hyperfold;

/// A plug-in that a test defines on the spot. It owns the namespace of its own name.
inline sdk::Registry linked_plugin(const char* id = "test", const char* implements = nullptr) {
  return sdk::Registry({.struct_size = sizeof(hf_plugin),
                        .abi_major = HF_ABI_MAJOR,
                        .abi_minor = HF_ABI_MINOR,
                        .id = id,
                        .version = "1",
                        .owned_namespace = id,
                        .implements = implements});
}

inline Context context_with(sdk::Registry& registry, ContextOptions options = {}) {
  ContextBuilder builder(std::move(options));
  builder.add_plugin(registry.descriptor());
  return std::move(builder).build();
}

template <class Action>
Error error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  FAIL("nothing was thrown");
  std::abort();
}

template <class Action>
void check_error(ErrorKind kind, std::string_view text, const Action& action) {
  const Error error = error_of(action);
  const std::string message = error.what();
  INFO(message);
  CHECK(error.kind() == kind);
  CHECK(message.contains(text));
}

/// 0, 1, 2 and so on.
template <class T = float>
std::vector<T> counting(std::size_t size) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "hyperfold-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path write(const std::filesystem::path& name, std::string_view text) const {
    std::filesystem::create_directories((path / name).parent_path());
    std::ofstream(path / name, std::ios::binary) << text;
    return path / name;
  }

  std::filesystem::path path;
};
