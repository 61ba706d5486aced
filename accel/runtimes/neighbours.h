// Folds a node into the one beside it.

#ifndef KERF_ACCEL_RUNTIMES_NEIGHBOURS_H_
#define KERF_ACCEL_RUNTIMES_NEIGHBOURS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

// Div(1, x) and Mul, Relu and Clip, Not and Where, Transpose and Gemm, and
// two Transposes.
void FusePairs(rewrite::Draft& draft);
// A constant Add or Mul, or a BatchNormalization, into the weights of the Conv
// before it; a Pad of zeros into the Conv or pool after it.
void FuseIntoConv(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_NEIGHBOURS_H_
