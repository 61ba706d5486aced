// A model at a glance.

#ifndef KERF_GRAPH_SUMMARY_H_
#define KERF_GRAPH_SUMMARY_H_

#include <string>

#include "base/style.h"
#include "graph/graph.h"
#include "graph/summary.pb.h"

namespace kerf::graph {

tools::GraphSummary Summarize(const Graph& graph, const std::string& path);

std::string TextSummary(const tools::GraphSummary& summary, const Style& style);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_SUMMARY_H_
