#include "partition/split/folds.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "graph/graph.h"
#include "graph/onnx/model.h"
#include "graph/topology.h"
#include "partition/split/placement.h"
#include "partition/split/staging.h"

namespace kerf::split {

absl::flat_hash_set<graph::ValueId> SteeredValues(const graph::OnnxModel& model,
                                                  const Placement& placement) {
  const graph::Graph& graph = model.graph();
  absl::flat_hash_set<graph::ValueId> steered;
  const absl::flat_hash_set<graph::ValueId> given(placement.inputs.begin(),
                                                  placement.inputs.end());
  const auto steers = [&](graph::ValueId v) {
    return given.contains(v) ? model.contents_known(v) : steered.contains(v);
  };
  if (std::ranges::none_of(given, steers)) return steered;
  for (graph::NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (std::ranges::none_of(graph.reads(n), steers)) continue;
    for (const graph::ValueId v : graph.outputs(n)) {
      if (v != graph::kNoValue && !given.contains(v)) steered.insert(v);
    }
  }
  return steered;
}

absl::StatusOr<absl::flat_hash_set<graph::NodeId>> UnprovedFolds(
    const graph::OnnxModel& model, const Placement& placement) {
  const graph::Graph& graph = model.graph();
  absl::flat_hash_set<graph::NodeId> folds;
  for (graph::NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (IsFoldedShape(graph, n) &&
        graph.kind(graph.inputs(n)[0]) == graph::ValueKind::kComputed) {
      folds.insert(n);
    }
  }
  if (folds.empty()) return folds;
  KERF_ASSIGN_OR_RETURN(const graph::Graph proved,
                        model.InferFromInputsAlone());
  const auto steered = SteeredValues(model, placement);
  absl::erase_if(folds, [&](graph::NodeId n) {
    const graph::ValueId result = graph.outputs(n)[0];
    return !steered.contains(graph.inputs(n)[0]) && IsFoldedShape(proved, n) &&
           proved.literal(result)->ints == graph.literal(result)->ints;
  });
  return folds;
}

}  // namespace kerf::split
