// Merges nodes that do the same to the same values. A DequantizeLinear is left
// alone, as each quantised group needs its own.

#ifndef KERF_ACCEL_RUNTIMES_SUBEXPRESSIONS_H_
#define KERF_ACCEL_RUNTIMES_SUBEXPRESSIONS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void MergeSubexpressions(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_SUBEXPRESSIONS_H_
