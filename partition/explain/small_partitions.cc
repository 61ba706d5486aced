#include "partition/explain/small_partitions.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/profiles/profile.pb.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/topology.h"
#include "partition/explain/options.h"
#include "partition/explain/projection.h"
#include "partition/labels.h"
#include "partition/partitioner.h"
#include "partition/plan.h"

namespace kerf::partition {
namespace {

bool Drops(const Target& target, const graph::Graph& graph,
           std::span<const NodeId> nodes, int64_t all_compute) {
  if (!target.profile || !target.profile->proto().has_drops()) {
    const auto computes = [&](NodeId n) { return IsCompute(graph, n); };
    return std::ranges::count_if(nodes, computes) <
           std::min(kDefaultMinNodes, all_compute);
  }
  const accel::SmallPartitions& drops = target.profile->proto().drops();
  const auto all_in = [&](const auto& names) {
    return std::ranges::all_of(nodes, [&](NodeId n) {
      return std::ranges::count(names, QualifiedName(graph.op(n))) > 0;
    });
  };
  return (nodes.size() == 1 && all_in(drops.alone())) || all_in(drops.only());
}

}  // namespace

bool DropsByProfile(const Target& target, const ExplainOptions& options) {
  return !options.min_nodes && target.profile &&
         target.profile->proto().has_drops();
}

int64_t MinNodes(std::span<const Target> targets,
                 const ExplainOptions& options) {
  const bool stated = std::ranges::any_of(targets, [&](const Target& target) {
    return DropsByProfile(target, options);
  });
  return options.min_nodes.value_or(stated ? 0 : kDefaultMinNodes);
}

absl::StatusOr<Plan> DropSmallPartitions(const graph::Graph& graph,
                                         const graph::Topology& topology,
                                         const Projection& projection,
                                         std::span<const Target> targets,
                                         const ExplainOptions& options,
                                         Plan plan) {
  if (options.min_nodes || MinNodes(targets, options) > 0) return plan;
  std::vector<PartitionId> running(plan.partition_of);
  int64_t all_compute = 0;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (!projection.runs(n)) running[n] = kNoPartition;
    all_compute += projection.runs(n) && IsCompute(graph, n) ? 1 : 0;
  }
  const graph::Rows<NodeId> members =
      RowsByLabel(running, plan.num_partitions());
  std::vector<bool> dropped;
  for (PartitionId p = 0; p < plan.num_partitions(); ++p)
    dropped.push_back(
        Drops(targets[plan.backend_of[p]], graph, members[p], all_compute));
  if (std::ranges::count(dropped, true) == 0) return plan;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (plan.partition_of[n] == kNoPartition || !dropped[plan.partition_of[n]])
      continue;
    plan.partition_of[n] = kNoPartition;
    plan.demotion[n] = Demotion::kTooSmall;
  }
  return MakePlan(topology,
                  {std::move(plan.partition_of), std::move(plan.backend_of)},
                  std::move(plan.demotion));
}

}  // namespace kerf::partition
