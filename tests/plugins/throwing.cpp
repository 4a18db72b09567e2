// A plug-in that breaks the ABI's rule, and throws from whichever callback it is told to. It leaves
// out the SDK's helpers, which would catch the exception before the host saw it.
#include <hyperfold/plugin.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <stdexcept>

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace {

char chosen_place[16];
int chosen_kind = 0;
std::atomic<int> live_states{0};
std::atomic<int> throws{0};

void reach(const char* place) {
  if (std::strcmp(place, chosen_place) != 0) {
    return;
  }
  ++throws;
  switch (chosen_kind) {
    case 0: throw std::runtime_error("thrown on purpose");
    case 1: throw std::bad_alloc();
    default: throw 7;
  }
}

hf_status infer(const hf_inference*) {
  reach("infer");
  return HF_OK;
}

hf_status assess(const hf_call*, hf_assessment* needs) {
  reach("assess");
  needs->work = 1e6;
  needs->threads = 64;
  return HF_OK;
}

hf_status prepare(const hf_call*, void**) {
  reach("prepare");
  ++live_states;
  return HF_OK;
}

void release(void*, void*) {
  --live_states;
  reach("release");
}

hf_status negate_one(const hf_call* call, std::int64_t index, void*) {
  void* scratch = nullptr;
  if (const hf_status status = call->host->acquire_scratch(call, HF_PAGEABLE_HOST, 64, &scratch);
      status != HF_OK) {
    return status;
  }
  if (index % 3 == 2) {
    reach("task");
  }
  static_cast<double*>(call->views[1].data)[index] =
      -static_cast<const double*>(call->views[0].data)[index];
  return HF_OK;
}

hf_status run(const hf_call* call) {
  reach("run");
  return call->host->parallel_for(call, call->views[0].extents[0], negate_one, nullptr);
}

hf_status create(void**, hf_error*) {
  reach("create");
  return HF_OK;
}

void destroy(void*) { reach("destroy"); }

constexpr hf_operand operands[] = {
    {sizeof(hf_operand), HF_VECTOR, HF_READ, HF_RULE_COMMON, "x", "n"},
    {sizeof(hf_operand), HF_VECTOR, HF_WRITE, HF_RULE_COMMON, "out", "n"},
};
constexpr hf_format formats[] = {
    {sizeof(hf_format), HF_VECTOR, HF_READ, HF_FLOAT64, HF_ROW_MAJOR},
    {sizeof(hf_format), HF_VECTOR, HF_WRITE, HF_FLOAT64, HF_ROW_MAJOR},
};
constexpr hf_contract contract{.struct_size = sizeof(hf_contract),
                               .operation = "sample.negate",
                               .operands = operands,
                               .operand_count = 2,
                               .infer = infer};
constexpr hf_kernel kernel{.struct_size = sizeof(hf_kernel),
                           .operation = "sample.negate",
                           .formats = formats,
                           .format_count = 2,
                           .run = run,
                           .assess = assess,
                           .prepare = prepare,
                           .release = release};

}  // namespace

extern "C" {

/// Returns how many exceptions were thrown since it was last called.
int throw_from(const char* place, int kind) {
  std::strncpy(chosen_place, place, sizeof chosen_place - 1);
  chosen_kind = kind;
  return throws.exchange(0);
}

int unreleased_states() { return live_states; }

const hf_plugin* hyperfold_plugin() {
  static hf_plugin plugin{HF_PLUGIN_IDENTITY};
  plugin.contracts = &contract;
  plugin.contract_count = 1;
  plugin.kernels = &kernel;
  plugin.kernel_count = 1;
  plugin.create = create;
  plugin.destroy = destroy;
  return &plugin;
}
}
