// Deletes nodes that return their input.

#ifndef KERF_ACCEL_RUNTIMES_NO_OPS_H_
#define KERF_ACCEL_RUNTIMES_NO_OPS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

void RemoveNoOps(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_NO_OPS_H_
