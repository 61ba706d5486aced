#include "partition/cost/sizes.h"

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/weights.h"
#include "partition/cost/shapes.h"
#include "partition/objectives/values.h"
#include "partition/objectives/weight_cap.h"

namespace kerf::partition {

using graph::NodeId;
using graph::ValueId;

Values LiveValues(const graph::Graph& graph, const NominalShapes& shapes,
                  ShapeReads shape_reads) {
  Values values;
  std::vector<NodeId> readers;
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    if (graph.is_constant(v)) continue;
    readers.clear();
    for (const NodeId n : graph.users(v)) {
      if (graph.is_constant_node(n)) continue;
      if (shape_reads == ShapeReads::kCount ||
          !graph.row(n).Has(ops::kReadsNoElements)) {
        readers.push_back(n);
      }
    }
    const std::optional<int64_t> known = graph.type(v).bytes();
    values.Add({.producer = graph.producer(v),
                .bytes = known ? *known : std::llround(shapes.bytes(v)),
                .is_output = graph.is_output(v),
                .is_guess = !known},
               readers);
  }
  return values;
}

WeightCap WeightCapOf(const graph::Graph& graph, int64_t max_bytes) {
  WeightCap cap;
  cap.max_bytes = max_bytes;
  cap.bytes.resize(graph.num_values());
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    for (const ValueId v : graph.reads(n)) {
      if (v == graph::kNoValue || !graph.is_constant(v)) continue;
      cap.bytes[v] = ConstantBytes(graph, v);
      cap.of_node.items.push_back(v);
    }
    if (!graph.bodies(n).empty()) {
      cap.of_node.items.push_back(static_cast<int32_t>(cap.bytes.size()));
      cap.bytes.push_back(BodyWeightBytes(graph, n));
    }
    cap.of_node.EndRow();
  }
  return cap;
}

}  // namespace kerf::partition
