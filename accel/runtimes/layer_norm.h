// (x - mean) / Sqrt(mean((x - mean)^2) + epsilon) * scale + bias, over the last
// axes, becomes LayerNormalization.

#ifndef KERF_ACCEL_RUNTIMES_LAYER_NORM_H_
#define KERF_ACCEL_RUNTIMES_LAYER_NORM_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void FuseLayerNorm(rewrite::Draft& draft);
// The same, only where the shapes are fixed.
void FuseLayerNormIfFixed(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_LAYER_NORM_H_
