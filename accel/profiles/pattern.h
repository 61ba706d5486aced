// Finds a few joined nodes: a NodePattern message, parsed.

#ifndef KERF_ACCEL_PROFILES_PATTERN_H_
#define KERF_ACCEL_PROFILES_PATTERN_H_

#include <optional>
#include <vector>

#include "accel/profiles/rule.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

struct Pattern {
  std::vector<graph::Op> ops;  // Any, if empty.
  std::vector<Test> conditions;
  std::vector<Pattern> inputs;
  std::optional<int> index;  // Which input of its reader it makes.

  bool Names(const graph::Op& op) const;
  // If `node` fits, appends it and then the nodes that fit `inputs`.
  bool Match(const graph::Graph& graph, graph::NodeId node,
             std::vector<graph::NodeId>& nodes) const;
};

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_PATTERN_H_
