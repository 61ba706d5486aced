// Names a part of a graph that can stand as a model of its own.

#ifndef KERF_GRAPH_ONNX_WRITE_PART_H_
#define KERF_GRAPH_ONNX_WRITE_PART_H_

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::graph {

// Whatever a node reads, and each output, is an input, a weight, a literal or
// the output of a node.
struct Part {
  std::vector<NodeId> nodes;  // Ascending.
  std::vector<ValueId> inputs, outputs;
  std::vector<ValueId> weights;
  // Outputs of Shape and Size nodes, to be stored as their Graph::literal.
  std::vector<ValueId> literals;
  // Values whose inferred sizes need not hold here, and so are not declared.
  absl::flat_hash_set<ValueId> unsized;
};

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_WRITE_PART_H_
