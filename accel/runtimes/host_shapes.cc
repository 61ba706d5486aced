#include "accel/runtimes/host_shapes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::runtimes {
namespace {

using graph::DType;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

constexpr int64_t kMostElements = 100;

// Where a value lies. The provider's search goes no further than a node that it
// has no kernel for, but would with one.
enum class Place : uint8_t { kElsewhere, kOnCpu, kWouldBe };

// The place that node `n` inherits from its inputs.
Place Inherited(const graph::Graph& graph, NodeId n,
                const std::vector<Place>& places) {
  const auto inputs = graph.inputs(n);
  Place place = Place::kElsewhere;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId v = inputs[i];
    if (v == kNoValue) continue;
    const graph::Type& type = graph.type(v);
    if (type.dtype == DType::kFloat16 || type.dtype == DType::kBfloat16)
      return Place::kElsewhere;
    if (graph.kind(v) == graph::ValueKind::kInput ||
        (graph.is_constant(v) &&
         type.elements().value_or(INT64_MAX) <= kMostElements)) {
      continue;
    }
    // The provider's kernel reads sizes on the CPU anyway, so there is no copy.
    if (places[v] == Place::kElsewhere ||
        (i < 32 && (graph.row(n).sizing_inputs >> i & 1) != 0))
      return Place::kElsewhere;
    place = std::max(place, places[v]);
  }
  return place;
}

}  // namespace

std::vector<bool> ShapeArithmetic(const graph::Graph& graph,
                                  const std::vector<bool>& taken) {
  std::vector<bool> left(graph.num_nodes());
  std::vector<Place> places(graph.num_values(), Place::kElsewhere);
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    Place place = Inherited(graph, n, places);
    if (place == Place::kWouldBe && taken[n]) place = Place::kElsewhere;
    left[n] = place != Place::kElsewhere;
    if (graph.row(n).Has(ops::kGivesSizes | ops::kGivesCount))
      place = Place::kOnCpu;
    if (place == Place::kOnCpu && !taken[n]) place = Place::kWouldBe;
    for (const ValueId v : graph.outputs(n)) {
      if (v != kNoValue) places[v] = place;
    }
  }
  return left;
}

}  // namespace kerf::runtimes
