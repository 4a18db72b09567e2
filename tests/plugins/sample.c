/* A plug-in in plain C. Define FAULT as a statement that breaks it, such as `plugin.id = NULL`. */
#include <hyperfold/plugin.h>
#include <stdlib.h>

static hf_status negate(const hf_call* call) {
  const float* x = call->views[0].data;
  float* y = call->views[1].data;
  if (call->views[0].extents[0] != call->views[1].extents[0]) {
    return hf_fail(call->error, HF_INVALID_VALUE, "the lengths differ");
  }
  for (int64_t i = 0; i < call->views[0].extents[0]; ++i) {
    y[i] = *(const float*)call->instance * x[i];
  }
  return HF_OK;
}

static int licensed = 1;

static hf_status create(void** instance, hf_error* error) {
  if (!licensed) {
    return hf_fail(error, HF_BACKEND_FAILURE, "the licence server is down");
  }
  float* sign = malloc(sizeof *sign);
  if (sign == NULL) {
    return hf_fail(error, HF_OUT_OF_MEMORY, "out of memory");
  }
  *sign = -1;
  *instance = sign;
  return HF_OK;
}

static hf_format formats[] = {
    {.struct_size = sizeof(hf_format), .kind = HF_VECTOR, .access = HF_READ, .dtype = HF_FLOAT32},
    {.struct_size = sizeof(hf_format), .kind = HF_VECTOR, .access = HF_WRITE, .dtype = HF_FLOAT32},
};

#define KERNEL(id, callback)         \
  {.struct_size = sizeof(hf_kernel), \
   .operation = (id),                \
   .formats = formats,               \
   .format_count = 2,                \
   .run = (callback)}

static hf_kernel kernels[] = {
    KERNEL("sample.negate", negate),
    KERNEL("sample.negate@2", negate),
};

static hf_plugin plugin = {
    HF_PLUGIN_IDENTITY, .kernels = kernels, .kernel_count = sizeof kernels / sizeof kernels[0],
    .create = create,   .destroy = free,
};

const hf_plugin* hyperfold_plugin(void) {
#ifdef FAULT
  FAULT;
#endif
  return &plugin;
}
