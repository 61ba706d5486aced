// Plans the capture of a model as CUDA graphs, with no GPU.

#ifndef KERF_CUDAGRAPHS_PLANNING_PLANNER_H_
#define KERF_CUDAGRAPHS_PLANNING_PLANNER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cudagraphs/capture_plan.pb.h"
#include "graph/graph.h"

namespace kerf::cudagraphs {

struct PlanOptions {
  // RE2 patterns for whole operator names. Those nodes are left eager.
  std::vector<std::string> split_at;
  // A piece with fewer kernels is left eager, unless it is the whole model.
  int64_t min_nodes = 2;
};

// Partitions `graph` into the fewest pieces that are safe to capture. Fills all
// of the plan but the model's name and the sizes. Linear and deterministic.
absl::StatusOr<CapturePlan> PlanPieces(const graph::Graph& graph,
                                       const PlanOptions& options = {});

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_PLANNER_H_
