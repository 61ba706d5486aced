// Patterns that QNN compiles whole, although it refuses their parts.

#ifndef KERF_ACCEL_RUNTIMES_QNN_FUSIONS_H_
#define KERF_ACCEL_RUNTIMES_QNN_FUSIONS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

// Reshape, Transpose, Reshape through rank 6, where a dimension of 1 stays in
// place or it moves blocks between space and depth. It leaves a Transpose
// whose attribute `through` has the six sizes. A Gather on the last of five
// axes may take the place of the first Reshape.
void FuseRank6Transpose(rewrite::Draft& draft);
// A product of dynamically quantised integers, scaled back, is one of floats.
void FuseIntegerProduct(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_QNN_FUSIONS_H_
