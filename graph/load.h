// Public. Opens a model in any format that Kerf reads.

#ifndef KERF_GRAPH_LOAD_H_
#define KERF_GRAPH_LOAD_H_

#include <string>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/overrides.h"
#include "graph/sniff.h"

namespace kerf::graph {

// The graph of Model::Load.
absl::StatusOr<Graph> LoadGraph(const std::string& path,
                                const Overrides& overrides = {});

// The format that LoadGraph would read, or its error for what is no model.
absl::StatusOr<FileFormat> SniffFile(const std::string& path);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_LOAD_H_
