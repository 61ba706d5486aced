#ifndef KERF_PARTITION_RENDER_HTML_H_
#define KERF_PARTITION_RENDER_HTML_H_

#include <string>

#include "graph/graph.h"
#include "partition/report.pb.h"

namespace kerf::render {

// One page that needs no network: the answer, the fixes, and a graph to
// explore.
std::string Html(const graph::Graph& graph, const partition::Report& report);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_HTML_H_
