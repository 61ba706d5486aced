// Arranges QuantizeLinear (Q) and DequantizeLinear (DQ) so that more operators
// stand between a pair of their own.

#ifndef KERF_ACCEL_RUNTIMES_QUANTIZE_STEPS_H_
#define KERF_ACCEL_RUNTIMES_QUANTIZE_STEPS_H_

#include "graph/rewrite/draft.h"

namespace kerf::runtimes {

// A DQ with several readers is copied for each. Weights are left, as every
// partition holds its own.
void CopyDequantizes(rewrite::Draft& draft);
// Whether ONNX Runtime sets `op` in a group with its steps even for a provider
// that lacks it, so that the steps fall back too.
bool FormsQuantizedUnit(const graph::Op& op);
// Q, DQ, Q, DQ of one dtype becomes one pair.
void MergeQuantizePairs(rewrite::Draft& draft);
// An operator that only moves elements gets, on its bare side, a copy of the
// pair on its other side.
void PropagateQuantizes(rewrite::Draft& draft);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_QUANTIZE_STEPS_H_
