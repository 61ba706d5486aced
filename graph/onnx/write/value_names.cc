#include "graph/onnx/write/value_names.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {
namespace {

using Visit = absl::FunctionRef<void(onnx::GraphProto&)>;

void ForEachGraph(onnx::AttributeProto& attribute, Visit visit) {
  if (attribute.has_g()) visit(*attribute.mutable_g());
  std::ranges::for_each(*attribute.mutable_graphs(), visit);
}

// The graphs that the nodes of `graph` own.
std::vector<onnx::GraphProto*> NestedGraphs(onnx::GraphProto& graph) {
  std::vector<onnx::GraphProto*> nested;
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      ForEachGraph(attribute,
                   [&](onnx::GraphProto& g) { nested.push_back(&g); });
    }
  }
  return nested;
}

void RenameInGraph(onnx::GraphProto& graph, Rename rename) {
  for (auto* infos : {graph.mutable_input(), graph.mutable_output(),
                      graph.mutable_value_info()}) {
    for (onnx::ValueInfoProto& info : *infos) rename(*info.mutable_name());
  }
  for (auto& dense : *graph.mutable_initializer()) {
    rename(*dense.mutable_name());
  }
  for (auto& sparse : *graph.mutable_sparse_initializer()) {
    rename(*sparse.mutable_values()->mutable_name());
  }
  for (auto& annotation : *graph.mutable_quantization_annotation()) {
    rename(*annotation.mutable_tensor_name());
    for (auto& entry : *annotation.mutable_quant_parameter_tensor_names()) {
      rename(*entry.mutable_value());
    }
  }
  for (onnx::NodeProto& node : *graph.mutable_node())
    RenameValues(node, rename);
}

void RenameInAttribute(onnx::AttributeProto& attribute, Rename rename) {
  ForEachGraph(attribute,
               [&](onnx::GraphProto& g) { RenameInGraph(g, rename); });
}

void Unshadow(onnx::GraphProto& nested,
              const absl::flat_hash_set<std::string_view>& outer) {
  absl::flat_hash_set<std::string> clashes;
  for (const onnx::NodeProto& node : nested.node()) {
    for (const std::string& name : node.output()) {
      if (!name.empty() && outer.contains(name)) clashes.insert(name);
    }
  }
  if (!clashes.empty()) {
    RenameInGraph(nested, [&](std::string& name) {
      if (clashes.contains(name)) name += "/kerf_nested";
    });
  }
  for (onnx::GraphProto* deeper : NestedGraphs(nested))
    Unshadow(*deeper, outer);
}

}  // namespace

void RenameValues(onnx::NodeProto& node, Rename rename) {
  std::ranges::for_each(*node.mutable_input(), rename);
  std::ranges::for_each(*node.mutable_output(), rename);
  for (auto& devices : *node.mutable_device_configurations()) {
    for (auto& sharding : *devices.mutable_sharding_spec()) {
      rename(*sharding.mutable_tensor_name());
    }
  }
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    RenameInAttribute(attribute, rename);
  }
}

void RenameValues(onnx::FunctionProto& function, Rename rename) {
  std::ranges::for_each(*function.mutable_input(), rename);
  std::ranges::for_each(*function.mutable_output(), rename);
  for (auto& info : *function.mutable_value_info()) {
    rename(*info.mutable_name());
  }
  for (auto& fallback : *function.mutable_attribute_proto()) {
    RenameInAttribute(fallback, rename);
  }
  for (auto& node : *function.mutable_node()) RenameValues(node, rename);
}

void RenameShadowingOutputs(onnx::GraphProto& graph) {
  const std::vector<onnx::GraphProto*> nested = NestedGraphs(graph);
  if (nested.empty()) return;
  absl::flat_hash_set<std::string_view> defined;
  for (const auto& input : graph.input()) defined.insert(input.name());
  for (const auto& dense : graph.initializer()) defined.insert(dense.name());
  for (const auto& sparse : graph.sparse_initializer()) {
    defined.insert(sparse.values().name());
  }
  for (const onnx::NodeProto& node : graph.node()) {
    defined.insert(node.output().begin(), node.output().end());
  }
  for (onnx::GraphProto* body : nested) Unshadow(*body, defined);
}

}  // namespace kerf::graph
