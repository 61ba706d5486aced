#ifndef KERF_PARTITION_RENDER_DOT_H_
#define KERF_PARTITION_RENDER_DOT_H_

#include <string>

#include "graph/graph.h"
#include "partition/report.pb.h"

namespace kerf::render {

// The plan for Graphviz: a cluster of nodes for each step, and sizes on the
// edges that cross cuts. Past 2,000 nodes, which take Graphviz minutes, each
// step is one box.
std::string Dot(const graph::Graph& graph, const partition::Report& report);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_DOT_H_
