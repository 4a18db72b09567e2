/* acme.copy@1 in plain C: a new operation, and its kernel for float32. */
#include "copy.h"

#include <string.h>

/* Both axes are called n, so the host checks that the lengths agree. */
const hf_operand acme_copy_operands[2] = {
    {sizeof(hf_operand), HF_VECTOR, HF_READ, HF_RULE_COMMON, "x", "n"},
    {sizeof(hf_operand), HF_VECTOR, HF_WRITE, HF_RULE_COMMON, "out", "n"},
};

/* Whatever the caller has, the kernel sees one packed float32 vector at a time. */
static const hf_format formats[] = {
    {sizeof(hf_format), HF_VECTOR, HF_READ, HF_FLOAT32, HF_ROW_MAJOR},
    {sizeof(hf_format), HF_VECTOR, HF_WRITE, HF_FLOAT32, HF_ROW_MAJOR},
};

static hf_status copy(const hf_call* call) {
  const int64_t length = call->views[0].extents[0];
  if (length > 0) { /* An empty vector's data may be null. */
    memcpy(call->views[1].data, call->views[0].data, length * sizeof(float));
  }
  return HF_OK;
}

const hf_kernel acme_copy_kernel = {
    .struct_size = sizeof(hf_kernel),
    .operation = "acme.copy@1",
    .formats = formats,
    .format_count = 2,
    .run = copy,
};
