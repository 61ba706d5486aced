// ONNX Runtime folds less than Kerf can. It keeps a DequantizeLinear, lets
// callers replace a weight that is an input too, and loses a shape at a node
// whose sizes are computed. What follows from those runs, and so has a place.

#ifndef KERF_GRAPH_THAW_H_
#define KERF_GRAPH_THAW_H_

#include <optional>

#include "graph/graph.h"

namespace kerf::graph {

// `graph` with those nodes live, and the same ids; absent if it would be the
// same. A DequantizeLinear of a weight stays a constant. Linear.
std::optional<Graph> Thawed(const Graph& graph);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_THAW_H_
