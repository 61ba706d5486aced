// Opens a model in any format that Kerf reads.

#ifndef KERF_GRAPH_LOAD_H_
#define KERF_GRAPH_LOAD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/overrides.h"
#include "graph/sniff.h"

namespace kerf::graph {

// Reads ONNX, a .pt2 archive, the text form or a graph proto, told apart by
// content. Any other file is an error that says what it is, and so is a name in
// `overrides` that the model lacks. Errors name `path`.
absl::StatusOr<Graph> LoadGraph(const std::string& path,
                                const Overrides& overrides = {});

// Also gives `files` the model's path and those of the data files that it
// names, whether or not they are there.
absl::StatusOr<Graph> LoadGraph(const std::string& path,
                                const Overrides& overrides,
                                std::vector<std::string>& files);

// The format that LoadGraph would read, or its error for what is no model.
absl::StatusOr<FileFormat> SniffFile(const std::string& path);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_LOAD_H_
