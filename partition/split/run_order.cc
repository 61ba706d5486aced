#include "partition/split/run_order.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "graph/topology.h"
#include "partition/plan.h"

namespace kerf::split {
namespace {

using graph::NodeId;
using partition::kNoPartition;
using partition::PartitionId;

// Runs partitions while any is ready, then every host node that can run, and so
// on. After k host steps no other order has got further, so none needs fewer.
// With `in_order` a partition also waits for those numbered below it, and the
// result is empty if they cannot run so.
std::vector<Batch> Alternate(const graph::Topology& topology,
                             std::span<const PartitionId> partition_of,
                             PartitionId num_partitions, bool in_order) {
  // A unit is a partition, or a host node, numbered after the partitions.
  const auto unit_of = [&](NodeId n) {
    return partition_of[n] == kNoPartition ? num_partitions + n
                                           : partition_of[n];
  };
  std::vector<std::vector<NodeId>> members(num_partitions);
  std::vector<int64_t> waits(num_partitions + topology.num_nodes());
  std::vector<NodeId> ready_nodes;
  for (NodeId n = 0; n < topology.num_nodes(); ++n) {
    if (partition_of[n] == kLeftOut) continue;
    for (const NodeId before : topology.predecessors(n)) {
      if (partition_of[before] != kLeftOut && unit_of(before) != unit_of(n)) {
        ++waits[unit_of(n)];
      }
    }
    if (partition_of[n] != kNoPartition) {
      members[partition_of[n]].push_back(n);
    } else if (waits[unit_of(n)] == 0) {
      ready_nodes.push_back(n);
    }
  }
  std::priority_queue<PartitionId, std::vector<PartitionId>, std::greater<>>
      ready_partitions;
  for (PartitionId p = 0; p < num_partitions; ++p) {
    if (waits[p] == 0) ready_partitions.push(p);
  }
  const auto finish = [&](NodeId n) {
    for (const NodeId next : topology.successors(n)) {
      if (partition_of[next] == kLeftOut || unit_of(next) == unit_of(n) ||
          --waits[unit_of(next)] > 0) {
        continue;
      }
      if (partition_of[next] == kNoPartition) {
        ready_nodes.push_back(next);
      } else {
        ready_partitions.push(partition_of[next]);
      }
    }
  };

  std::vector<Batch> steps;
  PartitionId done = 0;
  while (true) {
    while (!ready_partitions.empty() &&
           (!in_order || ready_partitions.top() == done)) {
      const PartitionId p = ready_partitions.top();
      ready_partitions.pop();
      ++done;
      std::ranges::for_each(members[p], finish);
      if (!members[p].empty()) steps.push_back({p, std::move(members[p])});
    }
    if (ready_nodes.empty()) break;
    // By index, since `finish` appends.
    for (size_t i = 0; i < ready_nodes.size(); ++i) finish(ready_nodes[i]);
    std::ranges::sort(ready_nodes);
    steps.push_back({kNoPartition, std::exchange(ready_nodes, {})});
  }
  if (done < num_partitions) steps.clear();
  return steps;
}

}  // namespace

std::vector<Batch> RunOrder(const graph::Topology& topology,
                            std::span<const PartitionId> partition_of,
                            PartitionId num_partitions) {
  std::vector<Batch> fewest =
      Alternate(topology, partition_of, num_partitions, /*in_order=*/false);
  std::vector<Batch> as_listed =
      Alternate(topology, partition_of, num_partitions, /*in_order=*/true);
  if (as_listed.size() == fewest.size()) return as_listed;
  return fewest;
}

}  // namespace kerf::split
