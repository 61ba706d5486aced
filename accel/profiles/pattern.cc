#include "accel/profiles/pattern.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "accel/profiles/judge.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

bool Pattern::Names(const graph::Op& op) const {
  return ops.empty() || std::ranges::any_of(ops, [&](const graph::Op& named) {
           return named.name == op.name && named.domain == op.domain;
         });
}

bool Pattern::Match(const graph::Graph& graph, graph::NodeId node,
                    std::vector<graph::NodeId>& nodes) const {
  if (node == graph::kNoNode || !Names(graph.op(node)) ||
      !NodeJudge(graph, node).Holds(conditions)) {
    return false;
  }
  const size_t before = nodes.size();
  nodes.push_back(node);
  const std::span<const graph::ValueId> values = graph.inputs(node);
  const auto is_fed_by = [&](const Pattern& input) {
    for (int i = 0; i < std::ssize(values); ++i) {
      if (input.index.value_or(i) == i && values[i] != graph::kNoValue &&
          input.Match(graph, graph.producer(values[i]), nodes)) {
        return true;
      }
    }
    return false;
  };
  if (std::ranges::all_of(inputs, is_fed_by)) return true;
  nodes.resize(before);
  return false;
}

}  // namespace kerf::accel
