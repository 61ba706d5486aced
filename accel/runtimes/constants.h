// Folds the nodes that other passes have left reading only constants.

#ifndef KERF_ACCEL_RUNTIMES_CONSTANTS_H_
#define KERF_ACCEL_RUNTIMES_CONSTANTS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void FoldConstants(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_CONSTANTS_H_
