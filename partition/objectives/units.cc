#include "partition/objectives/units.h"

#include <utility>
#include <vector>

#include "graph/topology.h"
#include "partition/contraction.h"
#include "partition/plan.h"

namespace kerf::partition {

Contraction UnitsOf(const graph::Topology& topology, const Problem& problem,
                    const Assignment& assignment) {
  std::vector<BackendSet> takers(topology.num_nodes());
  for (NodeId n = 0; n < topology.num_nodes(); ++n) {
    if (const PartitionId p = assignment.partition_of[n]; p != kNoPartition) {
      takers[n] = BackendSet{1} << assignment.backend_of[p];
    }
  }
  Problem settled = problem;
  settled.takers = takers;
  return {topology, settled};
}

Assignment Contract(const Contraction& units, const Assignment& of_nodes) {
  Assignment result = {std::vector<PartitionId>(units.topology().num_nodes()),
                       of_nodes.backend_of};
  for (NodeId n = 0; std::cmp_less(n, of_nodes.partition_of.size()); ++n) {
    result.partition_of[units.unit_of(n)] = of_nodes.partition_of[n];
  }
  return result;
}

void RemoveEmpty(Assignment& assignment) {
  // Indexed from kNoPartition.
  std::vector<PartitionId> renumbered(assignment.num_partitions() + 1);
  for (const PartitionId p : assignment.partition_of) renumbered[p + 1] = 1;
  renumbered[0] = kNoPartition;
  PartitionId kept = 0;
  for (PartitionId p = 0; p < assignment.num_partitions(); ++p) {
    if (renumbered[p + 1] == 0) continue;
    assignment.backend_of[kept] = assignment.backend_of[p];
    renumbered[p + 1] = kept++;
  }
  assignment.backend_of.resize(kept);
  for (PartitionId& p : assignment.partition_of) p = renumbered[p + 1];
}

void SplitIntoConnected(const graph::Topology& topology,
                        Assignment& assignment) {
  Assignment parts = {
      std::vector<PartitionId>(topology.num_nodes(), kNoPartition), {}};
  std::vector<NodeId> stack;
  for (NodeId start = 0; start < topology.num_nodes(); ++start) {
    const PartitionId p = assignment.partition_of[start];
    if (p == kNoPartition || parts.partition_of[start] != kNoPartition)
      continue;
    const auto visit = [&](NodeId n) {
      if (assignment.partition_of[n] != p) return;
      if (parts.partition_of[n] != kNoPartition) return;
      parts.partition_of[n] = parts.num_partitions();
      stack.push_back(n);
    };
    for (visit(start); !stack.empty();) {
      const NodeId n = stack.back();
      stack.pop_back();
      for (const NodeId other : topology.predecessors(n)) visit(other);
      for (const NodeId other : topology.successors(n)) visit(other);
    }
    parts.backend_of.push_back(assignment.backend_of[p]);
  }
  assignment = std::move(parts);
}

}  // namespace kerf::partition
