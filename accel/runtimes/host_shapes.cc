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

bool SuitsTheCpu(const graph::Graph& graph, NodeId n,
                 const std::vector<bool>& on_cpu) {
  const auto inputs = graph.inputs(n);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId v = inputs[i];
    if (v == kNoValue) continue;
    const graph::Type& type = graph.type(v);
    if (type.dtype == DType::kFloat16 || type.dtype == DType::kBfloat16)
      return false;
    if (graph.kind(v) == graph::ValueKind::kInput ||
        (graph.is_constant(v) &&
         type.elements().value_or(INT64_MAX) <= kMostElements)) {
      continue;
    }
    // The provider's kernel reads sizes on the CPU anyway, so there is no copy.
    if (!on_cpu[v] || (i < 32 && (graph.row(n).sizing_inputs >> i & 1) != 0))
      return false;
  }
  return true;
}

}  // namespace

std::vector<bool> ShapeArithmetic(const graph::Graph& graph,
                                  const std::vector<bool>& taken) {
  std::vector<bool> left(graph.num_nodes()), on_cpu(graph.num_values());
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    const bool follows = std::ranges::any_of(
        graph.inputs(n), [&](ValueId v) { return v != kNoValue && on_cpu[v]; });
    left[n] = follows && SuitsTheCpu(graph, n, on_cpu);
    if (left[n] ||
        (taken[n] ? graph.row(n).Has(ops::kGivesSizes | ops::kGivesCount)
                  : follows)) {
      for (const ValueId v : graph.outputs(n)) {
        if (v != kNoValue) on_cpu[v] = true;
      }
    }
  }
  return left;
}

}  // namespace kerf::runtimes
