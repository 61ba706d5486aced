// Plans speak of the file's nodes, although back ends see other ones. What a
// runtime fuses is one group. What it removes or copies never runs as it
// stands, and floats: it goes with a neighbour, and never makes a partition.

#ifndef KERF_PARTITION_EXPLAIN_PROJECTION_H_
#define KERF_PARTITION_EXPLAIN_PROJECTION_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/explain/view.h"
#include "partition/grouping/groups.h"
#include "partition/plan.h"

namespace kerf::partition {

class Projection {
 public:
  // `file` has the ids of the views' file, and `topology`, which must outlive
  // this, is its live one.
  // Near linear.
  Projection(std::span<const View> views, const graph::Graph& file,
             const graph::Topology& topology);

  // Problem::group for the file.
  std::span<const int32_t> groups() const { return groups_; }
  bool floats(NodeId n) const { return roles_[n] >= Role::kFloats; }
  // Whether it floats with nothing to go with, and so must start on the host.
  bool is_loose(NodeId n) const { return roles_[n] == Role::kLoose; }
  // Whether the runtime has a node of its own for it.
  bool runs(NodeId n) const { return roles_[n] == Role::kRuns; }

  // Moves each floating node that several others read to the one that runs
  // first. The partitions and their order stay. Linear.
  void Settle(Plan& plan) const;

 private:
  enum class Role : uint8_t { kRuns, kAbsorbed, kFloats, kLoose };

  void Add(const View& view, const graph::Graph& file, Groups& groups);
  void Anchor(Groups& groups);

  const graph::Topology& topology_;
  std::vector<Role> roles_;
  std::vector<int32_t> groups_;
  std::vector<NodeId> shared_;  // Those that Settle moves, last first.
};

}  // namespace kerf::partition

#endif  // KERF_PARTITION_EXPLAIN_PROJECTION_H_
