// ONNX Runtime folds less than Kerf can. It keeps a DequantizeLinear, lets
// callers replace a weight that is an input too, and loses a shape at a node
// whose sizes are computed. What follows from those runs, and so has a place.

#ifndef KERF_GRAPH_THAW_H_
#define KERF_GRAPH_THAW_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace kerf::graph {

// `graph` with those nodes live, and the same ids; absent if it would be the
// same. A DequantizeLinear of a weight stays a constant. Linear.
std::optional<Graph> Thawed(const Graph& graph);

// For each value, bit i is set if Kerf knows dimension i and the runtime does
// not. It is an estimate: past a lost size, the runtime is taken to know those
// that a node repeats from its inputs. `targets` is empty, or has for each node
// the constant that a rewrite gave it as its second input, if any. Linear.
std::vector<uint32_t> LostDims(const Graph& graph,
                               std::span<const Literal* const> targets = {});

}  // namespace kerf::graph

#endif  // KERF_GRAPH_THAW_H_
