// x * 0.5 * (1 + Erf(x / sqrt(2))) becomes Gelu, with the half applied first or
// last.

#ifndef KERF_ACCEL_RUNTIMES_GELU_H_
#define KERF_ACCEL_RUNTIMES_GELU_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void FuseGelu(rewrite::Draft& draft);
// The same, only where the shapes are fixed.
void FuseGeluIfFixed(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_GELU_H_
