#ifndef ACME_COPY_H
#define ACME_COPY_H

#include <hyperfold/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const hf_operand acme_copy_operands[2];
extern const hf_kernel acme_copy_kernel;
extern const hf_kernel acme_copy_cuda_kernel; /* only with ACME_CUDA */

#ifdef __cplusplus
}
#endif

#endif
