// Reads an ONNX model into a Graph, without its weights.

#ifndef KERF_GRAPH_ONNX_READER_H_
#define KERF_GRAPH_ONNX_READER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/overrides.h"

namespace kerf::graph {

// Types, shapes and small constants are inferred after `overrides` are applied;
// what cannot be inferred is left unknown. A name in `overrides` that the model
// lacks is an error. Errors do not name `path`, unless they are the operating
// system's. Linear in the graph. Thread-safe. `files` gets ModelFile::files.
absl::StatusOr<Graph> ReadOnnx(const std::string& path,
                               const Overrides& overrides = {},
                               std::vector<std::string>* files = nullptr);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_READER_H_
