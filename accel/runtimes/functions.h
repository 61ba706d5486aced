// ONNX defines some operators as functions of others. Where the CPU has no
// kernel for one either, ONNX Runtime expands it unless the provider claims it.

#ifndef KERF_ACCEL_RUNTIMES_FUNCTIONS_H_
#define KERF_ACCEL_RUNTIMES_FUNCTIONS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

bool IsExpandable(const graph::Op& op);
// Expands each such node that the draft does not keep.
void ExpandFunctions(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_FUNCTIONS_H_
