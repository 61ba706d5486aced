// Finds the nodes of a graph that must be placed together.

#ifndef KERF_PARTITION_GROUPING_GROUPS_H_
#define KERF_PARTITION_GROUPING_GROUPS_H_

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/plan.h"

namespace kerf::partition {

// Makes a Problem::group from pairs: a union-find whose roots are first nodes.
class Groups {
 public:
  explicit Groups(graph::NodeId count) : parent_(count, kNoGroup) {}

  void Join(graph::NodeId a, graph::NodeId b);
  // The first node of the group that `n` is in so far; else `n`.
  graph::NodeId Root(graph::NodeId n);
  std::vector<int32_t> Finish() &&;

 private:
  std::vector<int32_t> parent_;
};

// Both return Problem::group, in which a group's number is its first node, and
// are near linear.

// A node that makes a tuple, with each getitem of it, at any depth.
std::vector<int32_t> TupleGroups(const graph::Graph& graph);

// TupleGroups of the live nodes, and also each operator that reads dequantised
// values and whose results are only quantised again (maybe through a Relu or
// Clip), with those DequantizeLinear and QuantizeLinear nodes. Groups that
// share a node are one group.
// `forms_unit` has an entry for each node, or none if all may.
std::vector<int32_t> LiveGroups(const graph::Graph& graph,
                                const std::vector<bool>& forms_unit = {});

// Whether `node` is a getitem of another node's tuple. It computes nothing, so
// it needs no support of its own.
bool FollowsItsTuple(const graph::Graph& graph, graph::NodeId node);

// Whether `node` dequantises a weight. Runtimes do not fold such a constant:
// each reader needs a back end that takes it too, and gets a copy.
bool IsWeightDequantize(const graph::Graph& graph, graph::NodeId node);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_GROUPING_GROUPS_H_
