#include "partition/split/run_order.h"

#include <algorithm>
#include <cstddef>
#include <random>
#include <utility>
#include <vector>

#include "graph/topology.h"
#include "gtest/gtest.h"
#include "partition/checker.h"
#include "partition/plan.h"

namespace kerf::split {
namespace {

using graph::NodeId;
using graph::Topology;
using partition::kNoPartition;
using partition::PartitionId;

constexpr int kNodes = 7, kPartitions = 3;

// Tries every order of the partitions and the host nodes.
int FewestHostStepsByBruteForce(const Topology& topology,
                                const std::vector<PartitionId>& partition_of) {
  const auto unit = [&](NodeId n) {
    return partition_of[n] == kNoPartition ? kPartitions + n : partition_of[n];
  };
  std::vector<int> units;
  for (NodeId n = 0; n < kNodes; ++n) units.push_back(unit(n));
  std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  int fewest = kNodes;
  do {
    int position[kPartitions + kNodes] = {};
    int runs = 0;
    for (size_t i = 0; i < units.size(); ++i) {
      position[units[i]] = i;
      runs += units[i] >= kPartitions && (i == 0 || units[i - 1] < kPartitions);
    }
    bool valid = runs < fewest;
    for (NodeId n = 0; valid && n < kNodes; ++n) {
      for (const NodeId before : topology.predecessors(n)) {
        valid &= position[unit(before)] <= position[unit(n)];
      }
    }
    if (valid) fewest = runs;
  } while (std::next_permutation(units.begin(), units.end()));
  return fewest;
}

TEST(RunOrderTest, HostStepsAreAsFewAsAnyOrderAllows) {
  int checked = 0;
  for (int seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    graph::Rows<NodeId> edges;
    std::vector<PartitionId> partition_of;
    for (NodeId n = 0; n < kNodes; ++n) {
      for (NodeId before = 0; before < n; ++before) {
        if (random() % 4 == 0) edges.items.push_back(before);
      }
      edges.EndRow();
      partition_of.push_back(random() % 2 ? kNoPartition
                                          : random() % kPartitions);
    }
    const Topology topology(std::move(edges));
    if (!partition::Check(topology, partition_of, kPartitions).ok()) continue;
    ++checked;

    std::vector<int> ran(kNodes);
    int host_steps = 0;
    for (const Batch& step : RunOrder(topology, partition_of, kPartitions)) {
      host_steps += step.partition == kNoPartition;
      for (const NodeId n : step.nodes) {
        EXPECT_EQ(partition_of[n], step.partition) << "seed " << seed;
        for (const NodeId before : topology.predecessors(n)) {
          EXPECT_EQ(ran[before], 1) << "seed " << seed;
        }
        ++ran[n];
      }
    }
    EXPECT_EQ(ran, std::vector<int>(kNodes, 1)) << "seed " << seed;
    EXPECT_EQ(host_steps, FewestHostStepsByBruteForce(topology, partition_of))
        << "seed " << seed;
  }
  EXPECT_GT(checked, 300);
}

TEST(RunOrderTest, PartitionsKeepTheirOrderWhenThatCostsNothing) {
  const Topology topology({.offsets = {0, 0, 1, 1}, .items = {0}});
  const std::vector<PartitionId> partition_of = {kNoPartition, 0, 1};
  std::vector<PartitionId> order;
  for (const Batch& step : RunOrder(topology, partition_of, 2)) {
    order.push_back(step.partition);
  }
  EXPECT_EQ(order, partition_of);
}

}  // namespace
}  // namespace kerf::split
