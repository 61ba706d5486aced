#include "accel/profiles/quantization.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::accel {
namespace {

using graph::DType;
using graph::Graph;
using graph::kNoNode;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

ValueId At(std::span<const ValueId> values, size_t index) {
  return index < values.size() ? values[index] : kNoValue;
}

// The first live reader of `value`, if all have `trait` and read it first.
NodeId SoleKindOfReader(const Graph& graph, ValueId value, ops::Trait trait) {
  if (value == kNoValue || graph.is_output(value)) return kNoNode;
  NodeId first = kNoNode;
  for (const NodeId user : graph.users(value)) {
    if (graph.is_constant_node(user) && !graph.is_constant(value)) continue;
    if (!graph.row(user).Has(trait) || At(graph.inputs(user), 0) != value ||
        (trait == ops::kClamps && first != kNoNode)) {
      return kNoNode;
    }
    if (first == kNoNode) first = user;
  }
  return first;
}

// They are settings, or weights that the runtime quantises itself.
bool TakesBareConstants(const graph::Op& op) {
  constexpr std::string_view kOperators[] = {"BatchNormalization",
                                             "Clip",
                                             "Conv",
                                             "ConvTranspose",
                                             "Gemm",
                                             "Pad",
                                             "Resize",
                                             "Where"};
  return std::ranges::count(kOperators, op.name) > 0;
}

// An omitted value stands for 0.
std::optional<bool> SameElements(const Graph& graph, ValueId a, ValueId b) {
  if (a == b) return true;
  const graph::Literal* first = graph.literal(std::max(a, b));
  if (first == nullptr) return std::nullopt;
  if (std::min(a, b) == kNoValue) {
    const auto is_zero = [](auto number) { return number == 0; };
    return std::ranges::all_of(first->ints, is_zero) &&
           std::ranges::all_of(first->floats, is_zero);
  }
  const graph::Literal* second = graph.literal(std::min(a, b));
  if (second == nullptr) return std::nullopt;
  return first->ints == second->ints && first->floats == second->floats;
}

}  // namespace

std::optional<Quantization> QuantizationBefore(const Graph& graph,
                                               ValueId input) {
  const NodeId step = input == kNoValue ? kNoNode : graph.producer(input);
  if (step == kNoNode || !graph.row(step).Has(ops::kDequantizes)) {
    return std::nullopt;
  }
  const std::span<const ValueId> inputs = graph.inputs(step);
  return Quantization{At(inputs, 0), At(inputs, 1), At(inputs, 2)};
}

std::optional<Quantization> QuantizationAfter(const Graph& graph,
                                              ValueId output) {
  const NodeId clamp = SoleKindOfReader(graph, output, ops::kClamps);
  if (clamp != kNoNode) output = At(graph.outputs(clamp), 0);
  const NodeId step = SoleKindOfReader(graph, output, ops::kQuantizes);
  if (step == kNoNode) return std::nullopt;
  const std::span<const ValueId> inputs = graph.inputs(step);
  return Quantization{At(graph.outputs(step), 0), At(inputs, 1), At(inputs, 2)};
}

bool IsQuantized(const Graph& graph, NodeId node) {
  if (graph.row(node).Has(ops::kQuantizes | ops::kDequantizes)) return false;
  const std::span<const ValueId> inputs = graph.inputs(node);
  const auto data = std::ranges::find_if(inputs, [&](ValueId input) {
    return input != kNoValue && graph.type(input).dtype != DType::kBool;
  });
  if (data == inputs.end() || !QuantizationBefore(graph, *data)) return false;
  const auto is_bare = [&](ValueId input) {
    return input != kNoValue &&
           graph.type(input).dtype == graph.type(*data).dtype &&
           !QuantizationBefore(graph, input) &&
           !(graph.is_constant(input) && TakesBareConstants(graph.op(node)));
  };
  if (std::ranges::any_of(inputs, is_bare)) return false;
  return std::ranges::all_of(graph.outputs(node), [&](ValueId output) {
    if (output == kNoValue) return true;
    const DType dtype = graph.type(output).dtype;
    return dtype == DType::kBool || dtype == DType::kInt64 ||
           (graph.users(output).empty() && !graph.is_output(output)) ||
           QuantizationAfter(graph, output).has_value();
  });
}

std::optional<bool> SameParameters(const Graph& graph, const Quantization& a,
                                   const Quantization& b) {
  const std::optional<bool> scale = SameElements(graph, a.scale, b.scale);
  const std::optional<bool> zero_point =
      SameElements(graph, a.zero_point, b.zero_point);
  if (scale == false || zero_point == false) return false;
  return scale.has_value() ? zero_point : scale;
}

bool FollowsDequantize(const Graph& graph, ValueId value) {
  constexpr int kMostSteps = 8;  // Keeps the work for one node constant.
  for (int i = 0; i < kMostSteps && value != kNoValue; ++i) {
    const NodeId node = graph.producer(value);
    if (node == kNoNode || graph.row(node).Has(ops::kReadsNoElements)) break;
    if (graph.row(node).Has(ops::kDequantizes)) return true;
    value = At(graph.inputs(node), 0);
  }
  return false;
}

}  // namespace kerf::accel
