// MatMul and Add become Gemm, between two Reshapes if the rank is not 2. That
// needs fixed shapes, and is not done to the four projections of an attention
// block that follows a LayerNormalization.

#ifndef KERF_ACCEL_RUNTIMES_MATMUL_ADD_H_
#define KERF_ACCEL_RUNTIMES_MATMUL_ADD_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void FuseMatMulAdd(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_MATMUL_ADD_H_
