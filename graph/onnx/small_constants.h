// Brings in the constants that inference needs from external data.

#ifndef KERF_GRAPH_ONNX_SMALL_CONSTANTS_H_
#define KERF_GRAPH_ONNX_SMALL_CONSTANTS_H_

#include "absl/status/status.h"
#include "graph/onnx/model_file.h"

namespace kerf::graph {

// Copies into its raw_data each external tensor that is small enough to be
// evaluated, such as the target of a Reshape, within the bounds of WeightFiles.
// The result says why for the first that cannot be read.
absl::Status InlineSmallConstants(ModelFile& file);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_SMALL_CONSTANTS_H_
