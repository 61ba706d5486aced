#include "partition/explain/projection.h"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/rewrite/rewritten.h"
#include "graph/topology.h"
#include "partition/checker.h"
#include "partition/explain/view.h"
#include "partition/grouping/groups.h"
#include "partition/plan.h"

namespace kerf::partition {

using graph::kNoNode;

Projection::Projection(std::span<const View> views, const graph::Graph& file,
                       const graph::Topology& topology)
    : topology_(topology), roles_(topology.num_nodes(), Role::kRuns) {
  Groups groups(topology.num_nodes());
  for (const View& view : views) Add(view, file, groups);
  Anchor(groups);
  groups_ = std::move(groups).Finish();
}

void Projection::Add(const View& view, const graph::Graph& file,
                     Groups& groups) {
  const auto join = [&](NodeId a, NodeId b) {
    if (a != kNoNode && b != kNoNode && !file.is_constant_node(a) &&
        !file.is_constant_node(b))
      groups.Join(a, b);
  };
  for (NodeId n = 0; n < view.graph().num_nodes(); ++n) {
    if (view.groups()[n] != kNoGroup)
      join(view.owner(n), view.owner(view.groups()[n]));
  }
  if (view.rewritten() == nullptr) return;
  std::vector<Role> roles(roles_.size(), Role::kFloats);
  for (NodeId n = 0; n < view.graph().num_nodes(); ++n) {
    for (const NodeId origin : view.rewritten()->origins[n]) {
      roles[origin] = origin == view.owner(n) ? Role::kRuns : Role::kAbsorbed;
      if (origin != view.owner(n)) join(origin, view.owner(n));
    }
  }
  for (NodeId n = 0; n < file.num_nodes(); ++n) {
    if (!file.is_constant_node(n)) roles_[n] = std::max(roles_[n], roles[n]);
  }
}

// A node goes with its readers if they are one group, which adds no wait to
// what they have already. Else it goes with what it reads, until Settle.
void Projection::Anchor(Groups& groups) {
  std::vector<bool> shared(roles_.size());
  for (NodeId n = topology_.num_nodes() - 1; n >= 0; --n) {
    if (!floats(n)) continue;
    const std::span<const NodeId> readers = topology_.successors(n);
    shared[n] =
        readers.empty() || std::ranges::any_of(readers, [&](NodeId reader) {
          return shared[reader] ||
                 groups.Root(reader) != groups.Root(readers[0]);
        });
    if (shared[n]) {
      shared_.push_back(n);
    } else {
      groups.Join(n, readers[0]);
    }
  }
  for (const NodeId n : std::views::reverse(shared_)) {
    NodeId last = kNoNode;
    for (const NodeId input : topology_.predecessors(n)) {
      if (!is_loose(input)) last = std::max(last, input);
    }
    if (last == kNoNode) {
      roles_[n] = Role::kLoose;
    } else {
      groups.Join(n, last);
    }
  }
}

void Projection::Settle(Plan& plan) const {
  if (shared_.empty()) return;
  std::vector<PartitionId>& partition_of = plan.partition_of;
  const std::vector<NodeId> steps =
      Check(topology_, partition_of, plan.num_partitions()).steps;
  std::vector<int32_t> host_time(roles_.size()),
      partition_time(plan.num_partitions());
  const auto time = [&](NodeId n) -> int32_t& {
    return partition_of[n] == kNoPartition ? host_time[n]
                                           : partition_time[partition_of[n]];
  };
  for (int32_t i = 0; i < std::ssize(steps); ++i) time(steps[i]) = i;
  for (const NodeId n : shared_) {
    const std::span<const NodeId> readers = topology_.successors(n);
    if (readers.empty()) continue;
    const NodeId first = std::ranges::min(readers, {}, time);
    if (partition_of[first] == kNoPartition) continue;
    partition_of[n] = partition_of[first];
    plan.demotion[n] = Demotion::kNone;
  }
}

}  // namespace kerf::partition
