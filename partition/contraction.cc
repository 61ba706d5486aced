#include "partition/contraction.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "graph/topology.h"
#include "partition/checker.h"
#include "partition/labels.h"
#include "partition/merger.h"
#include "partition/plan.h"

namespace kerf::partition {
namespace {

using graph::Rows;

constexpr BackendSet kEveryBackend = ~BackendSet{0};

// Clears the takers of each group that has none in common, and returns the
// other groups.
std::vector<int32_t> TakeableGroups(std::span<const int32_t> group,
                                    std::vector<BackendSet>& takers) {
  std::vector<BackendSet> common(group.size(), kEveryBackend);
  for (size_t n = 0; n < group.size(); ++n) {
    if (group[n] != kNoGroup) common[group[n]] &= takers[n];
  }
  std::vector<int32_t> kept(group.begin(), group.end());
  for (size_t n = 0; n < group.size(); ++n) {
    if (group[n] == kNoGroup) continue;
    takers[n] = common[group[n]];
    if (takers[n] == 0) kept[n] = kNoGroup;
  }
  return kept;
}

// Grows groups into clusters that leave the graph acyclic, one at a time.
class Untangler {
 public:
  Untangler(const graph::Topology& topology, std::vector<int32_t> group,
            std::vector<BackendSet>& takers)
      : merger_(topology),
        group_(std::move(group)),
        members_(RowsByLabel(group_, topology.num_nodes())),
        takers_(takers),
        taken_in_by_(group_.size(), kNoGroup) {}

  // Returns each node's cluster, and clears the takers of groups that give way.
  std::vector<int32_t> Run() {
    std::vector<int32_t> groups;
    for (int32_t g = 0; g < members_.size(); ++g) {
      if (!members_[g].empty()) groups.push_back(g);
    }
    std::ranges::stable_sort(groups, std::greater<>(),
                             [&](int32_t g) { return members_[g].size(); });
    for (const int32_t g : groups) {
      if (group_[members_[g][0]] == kNoGroup || TryPlace(g)) continue;
      for (const NodeId n : members_[g]) takers_[n] = 0;
    }
    std::vector<int32_t> cluster(group_.size());
    for (NodeId n = 0; n < members_.size(); ++n) cluster[n] = merger_.Find(n);
    return cluster;
  }

 private:
  bool TryPlace(int32_t g) {
    std::vector<NodeId> hull(members_[g].begin(), members_[g].end());
    taken_in_by_[g] = g;
    BackendSet common = kEveryBackend;
    for (size_t size = 0; size != hull.size();) {
      hull = merger_.Hull(hull);
      size = hull.size();
      for (size_t i = 0; i < size; ++i) {
        common &= takers_[hull[i]];
        if (common == 0) return false;
        const int32_t other = group_[hull[i]];
        if (other == kNoGroup || std::exchange(taken_in_by_[other], g) == g) {
          continue;
        }
        hull.insert(hull.end(), members_[other].begin(), members_[other].end());
      }
    }
    NodeId merged = hull[0];
    for (const NodeId cluster : hull) {
      if (cluster != hull[0]) merged = merger_.TryMerge(merged, cluster);
      group_[cluster] = kNoGroup;
    }
    takers_[merged] = common;
    return true;
  }

  Merger merger_;
  std::vector<int32_t> group_;  // kNoGroup once the node is placed.
  Rows<NodeId> members_;
  std::vector<BackendSet>& takers_;
  std::vector<int32_t> taken_in_by_;  // For each group, the last to reach it.
};

}  // namespace

Contraction::Contraction(const graph::Topology& topology,
                         const Problem& problem)
    : original_(topology),
      takers_(problem.takers.begin(), problem.takers.end()),
      demotion_(topology.num_nodes(), Demotion::kNone) {
  const NodeId num_nodes = topology.num_nodes();
  if (std::ranges::any_of(problem.group,
                          [](int32_t g) { return g != kNoGroup; })) {
    std::vector<int32_t> cluster_of = TakeableGroups(problem.group, takers_);
    Schedule schedule = Check(topology, cluster_of, num_nodes);
    if (!schedule.ok()) {
      cluster_of = Untangler(topology, std::move(cluster_of), takers_).Run();
      schedule = Check(topology, cluster_of, num_nodes);
    }
    Contract(cluster_of, schedule.steps);

    std::vector<BackendSet> common(schedule.steps.size(), kEveryBackend);
    for (NodeId n = 0; n < num_nodes; ++n) {
      common[unit_of_[n]] &= takers_[n];
      if (takers_[n] == 0 && problem.takers[n] != 0) {
        demotion_[n] = Demotion::kGroup;
      }
    }
    takers_ = std::move(common);
  }

  backend_.resize(takers_.size());
  std::ranges::transform(takers_, backend_.begin(), [](BackendSet set) {
    return set == 0 ? kHost : static_cast<Backend>(std::countr_zero(set));
  });
  compute_.resize(takers_.size());
  for (NodeId n = 0; n < num_nodes; ++n) {
    compute_[unit_of(n)] +=
        problem.is_compute.empty() || problem.is_compute[n] != 0;
  }
}

void Contraction::Contract(std::span<const PartitionId> cluster_of,
                           std::span<const NodeId> steps) {
  const NodeId num_nodes = original_.num_nodes();
  const auto num_units = static_cast<NodeId>(steps.size());
  unit_of_.resize(num_nodes);
  std::vector<NodeId> unit_of_cluster(num_nodes);
  for (NodeId unit = 0; unit < num_units; ++unit) {
    const PartitionId cluster = cluster_of[steps[unit]];
    (cluster == kNoGroup ? unit_of_[steps[unit]] : unit_of_cluster[cluster]) =
        unit;
  }
  for (NodeId n = 0; n < num_nodes; ++n) {
    if (cluster_of[n] != kNoGroup) unit_of_[n] = unit_of_cluster[cluster_of[n]];
  }

  const Rows<NodeId> members = RowsByLabel(unit_of_, num_units);
  Rows<NodeId> predecessors;
  predecessors.offsets.reserve(num_units + 1);
  predecessors.items.reserve(original_.num_edges());
  for (NodeId unit = 0; unit < num_units; ++unit) {
    for (const NodeId n : members[unit]) {
      for (const NodeId input : original_.predecessors(n)) {
        if (unit_of_[input] != unit) {
          predecessors.items.push_back(unit_of_[input]);
        }
      }
    }
    predecessors.EndRow();
  }
  contracted_.emplace(std::move(predecessors));
}

Assignment Contraction::Expand(Assignment of_units) const {
  if (!contracted_) return of_units;
  std::vector<PartitionId> of_nodes(unit_of_.size());
  std::ranges::transform(unit_of_, of_nodes.begin(), [&](NodeId unit) {
    return of_units.partition_of[unit];
  });
  return {std::move(of_nodes), std::move(of_units.backend_of)};
}

}  // namespace kerf::partition
