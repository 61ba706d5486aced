// What each ONNX or ATen node asks of a processor, worked out from its shapes.

#ifndef KERF_PARTITION_COST_WORK_H_
#define KERF_PARTITION_COST_WORK_H_

#include <vector>

#include "graph/graph.h"
#include "partition/cost/shapes.h"

namespace kerf::partition {

struct Work {
  double operations = 0;  // A multiply-add counts as two.
  double bytes = 0;       // Read and written, weights included.
  double kernels = 0;     // 1 for most nodes; more for one with bodies.
};

// For each node; nothing for constants. An unknown operator is costed as one
// pass over its data, which CostModel says in the report. A
// branch costs its dearer side, and a loop of unknown length eight trips.
std::vector<Work> EstimateWork(const graph::Graph& graph,
                               const NominalShapes& shapes);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_COST_WORK_H_
