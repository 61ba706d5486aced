#include "partition/grouping/groups.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "partition/plan.h"

namespace kerf::partition {
namespace {

using graph::Graph;
using graph::kNoNode;
using graph::kNoValue;
using graph::ValueId;

NodeId Producer(const Graph& graph, ValueId value) {
  return value == kNoValue ? kNoNode : graph.producer(value);
}

// The live readers of what `node` makes. False if the model outputs some of it.
bool LiveUsers(const Graph& graph, NodeId node, std::vector<NodeId>& users) {
  users.clear();
  for (const ValueId value : graph.outputs(node)) {
    if (value == kNoValue) continue;
    if (graph.is_output(value)) return false;
    for (const NodeId user : graph.users(value)) {
      if (!graph.is_constant_node(user)) users.push_back(user);
    }
  }
  return !users.empty();
}

void JoinQuantizedUnit(const Graph& graph, NodeId node, Groups& groups,
                       std::vector<NodeId>& users) {
  const auto dequantized = [&](ValueId value) {
    const NodeId producer = Producer(graph, value);
    return producer != kNoNode && graph.row(producer).Has(ops::kDequantizes);
  };
  const auto quantizes = [&](NodeId n) {
    return graph.row(n).Has(ops::kQuantizes);
  };
  if (std::ranges::none_of(graph.inputs(node), dequantized) ||
      quantizes(node) || graph.row(node).Has(ops::kDequantizes) ||
      !LiveUsers(graph, node, users)) {
    return;
  }
  const NodeId next = users[0];
  const bool fused = users.size() == 1 && graph.row(next).Has(ops::kClamps);
  if (fused && !LiveUsers(graph, next, users)) return;
  if (!std::ranges::all_of(users, quantizes)) return;

  if (fused) groups.Join(node, next);
  for (const NodeId user : users) groups.Join(node, user);
  for (const ValueId input : graph.inputs(node)) {
    if (dequantized(input) && !graph.is_constant(input)) {
      groups.Join(node, graph.producer(input));
    }
  }
}

std::vector<int32_t> FindGroups(const Graph& graph, bool live_only,
                                const std::vector<bool>& forms_unit) {
  Groups groups(graph.num_nodes());
  std::vector<NodeId> scratch;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (live_only && graph.is_constant_node(n)) continue;
    if (FollowsItsTuple(graph, n)) {
      const NodeId producer = graph.producer(graph.inputs(n)[0]);
      if (!live_only || !graph.is_constant_node(producer))
        groups.Join(producer, n);
    } else if (live_only && (forms_unit.empty() || forms_unit[n])) {
      JoinQuantizedUnit(graph, n, groups, scratch);
    }
  }
  return std::move(groups).Finish();
}

}  // namespace

void Groups::Join(NodeId a, NodeId b) {
  a = Root(a);
  b = Root(b);
  parent_[a] = parent_[b] = std::min(a, b);
}

NodeId Groups::Root(NodeId n) {
  while (parent_[n] != kNoGroup && parent_[n] != n) {
    n = parent_[n] = parent_[parent_[n]];
  }
  return n;
}

std::vector<int32_t> Groups::Finish() && {
  for (int32_t& parent : parent_) {
    if (parent != kNoGroup) parent = parent_[parent];
  }
  return std::move(parent_);
}

std::vector<int32_t> TupleGroups(const Graph& graph) {
  return FindGroups(graph, /*live_only=*/false, {});
}

std::vector<int32_t> LiveGroups(const Graph& graph,
                                const std::vector<bool>& forms_unit) {
  return FindGroups(graph, /*live_only=*/true, forms_unit);
}

bool FollowsItsTuple(const Graph& graph, NodeId node) {
  return graph.row(node).Has(ops::kGetItem) && !graph.inputs(node).empty() &&
         Producer(graph, graph.inputs(node)[0]) != kNoNode;
}

bool IsWeightDequantize(const Graph& graph, NodeId node) {
  return graph.is_constant_node(node) && graph.row(node).Has(ops::kDequantizes);
}

}  // namespace kerf::partition
