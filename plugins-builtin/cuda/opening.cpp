#include <dlfcn.h>

#include <hyperfold/sdk/failure.hpp>

#include "engine.hpp"

namespace gpu {
namespace {

using hyperfold::sdk::concat;
using hyperfold::sdk::Failure;

/// The loader finds NVIDIA's libraries: copies that are loaded already, then those of NVIDIA's
/// wheels through the engine's search path, then the system's.
const Engine& open_engine() {
  Dl_info self{};
  const std::string own =
      dladdr(reinterpret_cast<void*>(&open_engine), &self) != 0 ? self.dli_fname : "";
  const std::string path = concat(own.substr(0, own.rfind('/') + 1), ENGINE_PATH);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "hyperfold_cuda_engine") : nullptr;
  if (entry == nullptr) {
    throw Failure(HF_BACKEND_FAILURE,
                  concat("the CUDA libraries cannot be loaded; install CUDA 13 with cuBLAS and "
                         "cuSOLVER, or reinstall hyperfold-runtime-cuda (",
                         dlerror(), ")"));
  }
  const Engine& found = *reinterpret_cast<decltype(&hyperfold_cuda_engine)>(entry)();
  if (std::string_view(found.version) != HF_PLUGIN_VERSION) {
    throw Failure(HF_BACKEND_FAILURE, concat(path, " is from version ", found.version,
                                             "; reinstall hyperfold-runtime-cuda"));
  }
  return found;
}

}  // namespace

const Engine& engine() {
  static const Engine& opened = open_engine();
  return opened;
}

hf_status run_routine(const char* routine, const hf_call* call) {
  hf_status status = HF_OK;
  const hf_status opened =
      hyperfold::sdk::guard(call->error, [&] { status = engine().run(routine, call); });
  return opened != HF_OK ? opened : status;
}

}  // namespace gpu
