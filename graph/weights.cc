#include "graph/weights.h"

#include <cstdint>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/type.h"

namespace kerf::graph {
namespace {

using Seen = absl::flat_hash_set<const Graph*>;

int64_t Sum(const Graph& graph, Seen& seen);

int64_t Sum(std::span<const Body> bodies, Seen& seen) {
  int64_t bytes = 0;
  for (const Body& body : bodies) {
    if (!seen.insert(body.graph.get()).second) continue;
    bytes = SaturatingAdd(bytes, Sum(*body.graph, seen));
  }
  return bytes;
}

int64_t Sum(const Graph& graph, Seen& seen) {
  int64_t bytes = 0;
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    const NodeId producer = graph.producer(v);
    if (graph.kind(v) == ValueKind::kWeight ||
        (producer != kNoNode && graph.op(producer).name == "Constant")) {
      bytes = SaturatingAdd(bytes, ConstantBytes(graph, v));
    }
  }
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    bytes = SaturatingAdd(bytes, Sum(graph.bodies(n), seen));
  }
  return bytes;
}

}  // namespace

int64_t ConstantBytes(const Graph& graph, ValueId value) {
  const NodeId producer = graph.producer(value);
  if (producer != kNoNode && graph.row(producer).Has(ops::kDequantizes)) {
    const std::span<const ValueId> inputs = graph.inputs(producer);
    if (!inputs.empty() && inputs[0] != kNoValue) value = inputs[0];
  }
  const WeightRef* where = graph.weight(value);
  const Type& type = graph.type(value);
  const int64_t stored = where == nullptr ? 0 : where->length;
  return type.bytes().value_or(stored);
}

int64_t WeightBytes(const Graph& graph) {
  Seen seen;
  return Sum(graph, seen);
}

int64_t BodyWeightBytes(const Graph& graph, NodeId node) {
  Seen seen;
  return Sum(graph.bodies(node), seen);
}

}  // namespace kerf::graph
