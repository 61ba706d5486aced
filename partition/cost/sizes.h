// A graph's values and weights, as the objectives take them.

#ifndef KERF_PARTITION_COST_SIZES_H_
#define KERF_PARTITION_COST_SIZES_H_

#include <cstdint>

#include "graph/graph.h"
#include "partition/cost/shapes.h"
#include "partition/objectives/values.h"
#include "partition/objectives/weight_cap.h"

namespace kerf::partition {

// Whether a node that asks only for a value's shape is one of its readers.
enum class ShapeReads : uint8_t { kCount, kAreFree };

Values LiveValues(const graph::Graph& graph, const NominalShapes& shapes,
                  ShapeReads shape_reads);

// Weighs partitions as a report's weight_bytes does.
WeightCap WeightCapOf(const graph::Graph& graph, int64_t max_bytes);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_COST_SIZES_H_
