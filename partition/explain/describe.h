// Turns a plan into a report.

#ifndef KERF_PARTITION_EXPLAIN_DESCRIBE_H_
#define KERF_PARTITION_EXPLAIN_DESCRIBE_H_

#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/explain/planner.h"
#include "partition/report.pb.h"

namespace kerf::partition {

// Row n has the nodes that dequantise a weight and whose first live reader is
// n. Reports list and count them with n, as if they were live.
graph::Rows<graph::NodeId> ListedWeights(const graph::Graph& graph);

// All of a report but the model's identity, fixes and branches. Linear.
Report Describe(const Planner& planner, const Solution& solution);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_DESCRIBE_H_
