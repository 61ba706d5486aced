// Puts partitions in order and gathers host nodes between them.

#ifndef KERF_PARTITION_SPLIT_RUN_ORDER_H_
#define KERF_PARTITION_SPLIT_RUN_ORDER_H_

#include <span>
#include <vector>

#include "graph/topology.h"
#include "partition/plan.h"

namespace kerf::split {

// The entry in `partition_of` of a node that is not to run.
inline constexpr partition::PartitionId kLeftOut = -2;

struct Batch {
  partition::PartitionId partition;  // kNoPartition on the host.
  std::vector<graph::NodeId> nodes;  // Ascending; never empty.
};

// A step for each partition that has nodes, and the fewest host steps that any
// order allows. Partitions stay in their own order if that costs no more. They
// must form no cycle. O(edges + nodes log nodes).
std::vector<Batch> RunOrder(
    const graph::Topology& topology,
    std::span<const partition::PartitionId> partition_of,
    partition::PartitionId num_partitions);

}  // namespace kerf::split

#endif  // KERF_PARTITION_SPLIT_RUN_ORDER_H_
