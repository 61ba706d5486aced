#include "graph/mend/schemas.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "graph/graph.h"
#include "graph/onnx/infer/schema.h"
#include "graph/topology.h"
#include "graph/type.h"
#include "onnx/defs/data_type_utils.h"
#include "onnx/defs/schema.h"

namespace kerf::mend {
namespace {

using graph::onnx_reader::Schema;

bool Fits(std::span<const onnx::OpSchema::FormalParameter> formals, size_t i,
          graph::DType dtype) {
  if (formals.empty() || (i >= formals.size() && formals.back().GetOption() !=
                                                     onnx::OpSchema::Variadic))
    return false;
  if (dtype == graph::DType::kUnknown) return true;
  return std::ranges::any_of(
      formals[std::min(i, formals.size() - 1)].GetTypes(),
      [&](onnx::DataType type) {
        return onnx::Utils::DataTypeUtils::ToTypeProto(type)
                   .tensor_type()
                   .elem_type() == static_cast<int32_t>(dtype);
      });
}

}  // namespace

int64_t NewestOpset() { return graph::onnx_reader::NewestOpset(""); }

const onnx::OpSchema* FindSchema(std::string_view op, int64_t opset) {
  const Schema* schema = Schema::Load("", op, opset);
  return schema == nullptr || schema->definition().Deprecated()
             ? nullptr
             : &schema->definition();
}

bool TakesInput(const onnx::OpSchema& schema, size_t input,
                graph::DType dtype) {
  return Fits(schema.inputs(), input, dtype);
}

bool GivesOutput(const onnx::OpSchema& schema, size_t output,
                 graph::DType dtype) {
  return Fits(schema.outputs(), output, dtype);
}

bool IsAllowed(const graph::Graph& graph, graph::NodeId n) {
  const onnx::OpSchema* schema = FindSchema(graph.op(n).name, graph.opset(""));
  if (schema == nullptr || std::ssize(graph.inputs(n)) < schema->min_input())
    return false;
  const auto all_fit = [&](std::span<const graph::ValueId> values,
                           const auto& fits) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] != graph::kNoValue &&
          graph.type(values[i]).kind == graph::Type::Kind::kTensor &&
          !fits(*schema, i, graph.type(values[i]).dtype))
        return false;
    }
    return true;
  };
  return all_fit(graph.inputs(n), TakesInput) &&
         all_fit(graph.outputs(n), GivesOutput) &&
         std::ranges::all_of(
             graph.attributes(n), [&](const graph::Attribute& attribute) {
               return schema->attributes().contains(attribute.name);
             });
}

}  // namespace kerf::mend
