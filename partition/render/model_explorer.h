#ifndef KERF_PARTITION_RENDER_MODEL_EXPLORER_H_
#define KERF_PARTITION_RENDER_MODEL_EXPLORER_H_

#include <string>

#include "graph/graph.h"
#include "partition/report.pb.h"

namespace kerf::render {

// Custom node data for Model Explorer: a colour and a place for each node.
std::string ModelExplorerData(const graph::Graph& graph,
                              const partition::Report& report);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_MODEL_EXPLORER_H_
