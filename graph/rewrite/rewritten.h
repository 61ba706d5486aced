// A graph after rewrites, and how it stands to the original.

#ifndef KERF_GRAPH_REWRITE_REWRITTEN_H_
#define KERF_GRAPH_REWRITE_REWRITTEN_H_

#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::rewrite {

struct Rewritten {
  struct Step {
    std::string_view name;
    std::vector<graph::NodeId> nodes;  // The original's, ascending.
  };

  graph::Graph graph;
  // For each node, the original's nodes that it stands for; it has the name of
  // the first. None is in two rows, and one that was removed is in none.
  graph::Rows<graph::NodeId> origins;
  // For each node, the original's that answers for it: its first origin, or
  // that of the edit that added it. kNoNode if the edit removed nothing.
  std::vector<graph::NodeId> owners;
  std::vector<Step> steps;  // In the order of their first edits.
};

}  // namespace kerf::rewrite

#endif  // KERF_GRAPH_REWRITE_REWRITTEN_H_
