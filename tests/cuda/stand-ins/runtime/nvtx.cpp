// An NVTX tool that counts ranges, for NVTX_INJECTION64_PATH to name.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "runtime.hpp"

using namespace stand_in;

namespace {

thread_local int depth = 0;

int push_range(const char*) {
  locked([] { tally("nvtxRangePushA", 1); });
  return depth++;
}

int pop_range() {
  locked([] {
    tally("nvtxRangePop", 1);
    run_as("nvtxRangePop", [] { require(depth > 0, "this thread has no open range"); });
  });
  return depth > 0 ? --depth : -1;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (!callbacks || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) ||
      size <= NVTX_CBID_CORE_RangePop) {
    return 0;
  }
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push_range);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop_range);
  return 1;
}
