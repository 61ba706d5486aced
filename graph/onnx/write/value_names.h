// Renames values in copies of ONNX nodes, at every depth of nesting. It
// recurses over nested graphs, whose depth the reader has bounded.

#ifndef KERF_GRAPH_ONNX_WRITE_VALUE_NAMES_H_
#define KERF_GRAPH_ONNX_WRITE_VALUE_NAMES_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {

using Rename = absl::FunctionRef<void(std::string& name)>;

// Calls `rename` on each mention of a value. Linear.
void RenameValues(onnx::NodeProto& node, Rename rename);
void RenameValues(onnx::FunctionProto& function, Rename rename);

// A nested node may give its output a name that the top level defines later,
// but not one that is already visible; and a cut makes inputs of such values.
// So this renames each nested output whose name `graph` itself defines.
void RenameShadowingOutputs(onnx::GraphProto& graph);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_WRITE_VALUE_NAMES_H_
