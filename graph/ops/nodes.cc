#include "graph/ops/nodes.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "graph/graph.h"
#include "graph/ops/table.h"

namespace kerf::graph {
namespace {

// Nothing if the node has no such attribute.
std::optional<bool> IsOn(const Graph& graph, NodeId node,
                         std::string_view name) {
  const Attribute* attribute = graph.FindAttribute(node, name);
  if (attribute == nullptr) return std::nullopt;
  if (const auto* n = std::get_if<int64_t>(&attribute->value)) return *n != 0;
  if (const auto* x = std::get_if<double>(&attribute->value)) return *x != 0;
  return true;
}

// Whether a node that can draw or update statistics does.
bool IsActive(const Graph& graph, NodeId node) {
  if (graph.op(node).name != "Dropout") {
    return ops::IsActive(graph.op(node).name, [&](std::string_view name) {
      return IsOn(graph, node, name);
    });
  }
  // Before opset 7 it drops unless it is told that this is a test.
  if (const int64_t opset = graph.opset(""); opset > 0 && opset < 7) {
    return !IsOn(graph, node, "is_test").value_or(false);
  }
  const std::span<const ValueId> inputs = graph.inputs(node);
  if (inputs.size() < 3 || inputs[2] == kNoValue) return false;
  const Literal* training = graph.literal(inputs[2]);
  return training == nullptr || training->ints.size() != 1 ||
         training->ints[0] != 0;
}

}  // namespace

std::string QualifiedName(const Op& op) {
  return op.domain.empty() ? op.name : absl::StrCat(op.domain, "::", op.name);
}

bool IsCompute(const Graph& graph, NodeId node) {
  return !graph.is_constant_node(node) &&
         !graph.row(node).Has(ops::kGetItem | ops::kReshapes);
}

bool LaunchesWork(const Graph& graph, NodeId node) {
  if (graph.row(node).Has(ops::kNoKernel)) return false;
  const std::string_view name = ops::WithoutOverload(graph.op(node).name);
  if (name == "Dropout" || name == "aten.dropout") return IsActive(graph, node);
  if (name != "aten.to" && name != "aten.type_as") return true;
  const std::span<const ValueId> in = graph.inputs(node),
                                 out = graph.outputs(node);
  return in.empty() || out.empty() || in[0] == kNoValue || out[0] == kNoValue ||
         graph.type(in[0]) != graph.type(out[0]);
}

bool IsPureByDefault(const Graph& graph, NodeId node) {
  const bool is_onnx = graph.dialect() == Dialect::kOnnx;
  bool calls_function = false;
  for (const Body& body : graph.bodies(node)) {
    if (!body.graph->is_pure()) return false;
    calls_function |= body.is_function;
  }
  if (calls_function && is_onnx) return true;
  const Op& op = graph.op(node);
  const ops::Row& row = graph.row(node);
  // With no body, a higher-order operator runs code that the graph hides.
  const bool computes = is_onnx ? op.domain.empty()
                                : row.Has(ops::kComputes) ||
                                      op.name == "higher_order.out_dtype" ||
                                      (op.name.starts_with("higher_order.") &&
                                       !graph.bodies(node).empty());
  return computes &&
         !row.Has(ops::kInPlace | ops::kWritesAll | ops::kAsserts |
                  ops::kActs) &&
         !op.name.ends_with(".out") && !op.name.ends_with("_out") &&
         !(row.Has(ops::kDraws | ops::kUpdatesStatistics) &&
           IsActive(graph, node));
}

}  // namespace kerf::graph
