// A Reshape whose target is concatenated gets a constant one, with 0 for each
// size that is copied from its input and -1 for at most one other. A run of
// reshapes to a fixed shape becomes one.

#ifndef KERF_ACCEL_RUNTIMES_RESHAPES_H_
#define KERF_ACCEL_RUNTIMES_RESHAPES_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void FuseReshapes(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_RESHAPES_H_
