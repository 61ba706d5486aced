// How a node names its operator, and so the local function that it may call.

#ifndef KERF_GRAPH_ONNX_OPERATOR_ID_H_
#define KERF_GRAPH_ONNX_OPERATOR_ID_H_

#include <string_view>
#include <tuple>

#include "graph/ops/nodes.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {

// Domain, name and overload, as views of the proto's strings. If functions
// share one, which ONNX forbids, the last counts.
using OperatorId =
    std::tuple<std::string_view, std::string_view, std::string_view>;

inline OperatorId IdOf(const onnx::NodeProto& node) {
  return {CanonicalDomain(node.domain()), node.op_type(), node.overload()};
}

inline OperatorId IdOf(const onnx::FunctionProto& function) {
  return {CanonicalDomain(function.domain()), function.name(),
          function.overload()};
}

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_OPERATOR_ID_H_
