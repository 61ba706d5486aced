// How a node names its operator, and so the local function that it may call.

#ifndef KERF_GRAPH_ONNX_OPERATOR_ID_H_
#define KERF_GRAPH_ONNX_OPERATOR_ID_H_

#include <string_view>
#include <tuple>

#include "onnx/onnx_pb.h"

namespace kerf::graph {

// "" for "ai.onnx".
inline std::string_view DomainOf(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

// Domain, name and overload, as views of the proto's strings. If functions
// share one, which ONNX forbids, the last counts.
using OperatorId =
    std::tuple<std::string_view, std::string_view, std::string_view>;

inline OperatorId IdOf(const onnx::NodeProto& node) {
  return {DomainOf(node.domain()), node.op_type(), node.overload()};
}

inline OperatorId IdOf(const onnx::FunctionProto& function) {
  return {DomainOf(function.domain()), function.name(), function.overload()};
}

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_OPERATOR_ID_H_
