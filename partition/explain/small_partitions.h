// The partitions that a back end gives back to the host, as its profile says.

#ifndef KERF_PARTITION_EXPLAIN_SMALL_PARTITIONS_H_
#define KERF_PARTITION_EXPLAIN_SMALL_PARTITIONS_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/explain/options.h"
#include "partition/explain/projection.h"
#include "partition/plan.h"

namespace kerf::partition {

// Problem::min_nodes: the user's, or 2 if no profile has `drops`, or else 0.
int64_t MinNodes(std::span<const Target> targets,
                 const ExplainOptions& options);

// Applies `drops`, unless MinNodes takes its place. Linear.
absl::StatusOr<Plan> DropSmallPartitions(const graph::Graph& graph,
                                         const graph::Topology& topology,
                                         const Projection& projection,
                                         std::span<const Target> targets,
                                         const ExplainOptions& options,
                                         Plan plan);

// Whether it is the profile's `drops` that made a node of `target` kTooSmall.
bool DropsByProfile(const Target& target, const ExplainOptions& options);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_SMALL_PARTITIONS_H_
