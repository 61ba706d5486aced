#include "graph/op_traits.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "graph/graph.h"

namespace kerf::graph {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view kOnnxReshapes[] = {"Flatten", "Identity", "Reshape",
                                              "Squeeze", "Unsqueeze"};
constexpr std::string_view kAtenReshapes[] = {
    "aten._unsafe_view", "aten.alias",          "aten.alias_copy",
    "aten.detach",       "aten.flatten",        "aten.reshape",
    "aten.squeeze",      "aten.squeeze_copy",   "aten.unflatten",
    "aten.unsqueeze",    "aten.unsqueeze_copy", "aten.view",
    "aten.view_as",      "aten.view_copy"};
constexpr std::string_view kOnnxDraws[] = {
    "Bernoulli",        "Multinomial",   "RandomNormal",
    "RandomNormalLike", "RandomUniform", "RandomUniformLike"};
constexpr std::string_view kAtenPureSpaces[] = {
    "aten.",     "prims.",    "higher_order.", "_operator.",
    "operator.", "torch.sym", "math.",         "quantized_decomposed."};
// Draws, assertions and other effects, by how the name starts after its space.
constexpr std::string_view kAtenEffects[] = {"__i",
                                             "_assert",
                                             "_functional_assert",
                                             "_fused_dropout",
                                             "_print",
                                             "_sample_",
                                             "_standard_gamma",
                                             "bernoulli",
                                             "binomial",
                                             "cauchy",
                                             "exponential",
                                             "geometric",
                                             "log_normal",
                                             "multinomial",
                                             "normal",
                                             "poisson",
                                             "rand",
                                             "rrelu",
                                             "setitem",
                                             "sym_constrain_range",
                                             "uniform"};
// Arguments that, unless zero, make an operator draw or update statistics.
constexpr std::string_view kAtenTrainingArguments[] = {"dropout_p", "train",
                                                       "training"};

bool Has(Names names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool StartsWithAny(std::string_view name, Names prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return name.starts_with(prefix);
  });
}

bool IsZero(const Attribute& attribute) {
  if (const auto* n = std::get_if<int64_t>(&attribute.value)) return *n == 0;
  if (const auto* x = std::get_if<double>(&attribute.value)) return *x == 0;
  return false;
}

bool IsPureOnnx(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  if (!op.domain.empty() || Has(kOnnxDraws, op.name)) return false;
  if (op.name != "Dropout") return true;
  // Before opset 7 it drops unless it is told that this is a test.
  if (const int64_t opset = graph.opset(""); opset > 0 && opset < 7) {
    const Attribute* is_test = graph.FindAttribute(node, "is_test");
    return is_test != nullptr && !IsZero(*is_test);
  }
  const std::span<const ValueId> inputs = graph.inputs(node);
  if (inputs.size() < 3 || inputs[2] == kNoValue) return true;
  const Literal* training = graph.literal(inputs[2]);
  return training != nullptr && training->ints.size() == 1 &&
         training->ints[0] == 0;
}

bool IsPureAten(const Graph& graph, NodeId node) {
  const std::string& name = graph.op(node).name;
  if (name == "getitem") return true;
  if (!StartsWithAny(name, kAtenPureSpaces)) return false;
  const std::string_view packet = WithoutOverload(name);
  const std::string_view bare = packet.substr(packet.find('.') + 1);
  // With no body it runs code that the graph does not show.
  if (name.starts_with("higher_order.") && graph.bodies(node).empty() &&
      bare != "out_dtype") {
    return false;
  }
  const bool in_place = bare.ends_with('_') && !bare.starts_with("__") &&
                        name.find("operator.") == std::string::npos;
  if (in_place || name.ends_with(".out") || name.ends_with("_out") ||
      StartsWithAny(bare, kAtenEffects)) {
    return false;
  }
  return std::ranges::all_of(graph.attributes(node), [](const Attribute& a) {
    return !Has(kAtenTrainingArguments, a.name) || IsZero(a);
  });
}

}  // namespace

std::string QualifiedName(const Op& op) {
  return op.domain.empty() ? op.name : absl::StrCat(op.domain, "::", op.name);
}

std::string_view WithoutOverload(std::string_view aten_name) {
  const size_t first = aten_name.find('.');
  if (first == std::string_view::npos) return aten_name;
  return aten_name.substr(0, aten_name.find('.', first + 1));
}

bool IsGetItem(const Op& op) {
  return op.domain.empty() &&
         (op.name == "getitem" || op.name == "_operator.getitem" ||
          op.name == "operator.getitem");
}

bool IsQuantize(const Op& op) {
  return op.name == "QuantizeLinear" ||
         op.name.starts_with("quantized_decomposed.quantize_per_");
}

bool IsDequantize(const Op& op) {
  return op.name == "DequantizeLinear" ||
         op.name.starts_with("quantized_decomposed.dequantize_per_");
}

bool MeasuresShape(const Op& op) {
  return op.domain.empty() && (op.name == "Shape" || op.name == "Size" ||
                               op.name == "aten.sym_size.int");
}

bool IsPureReshape(Dialect dialect, const Op& op) {
  if (dialect == Dialect::kAten) {
    return Has(kAtenReshapes, WithoutOverload(op.name));
  }
  return op.domain.empty() && Has(kOnnxReshapes, op.name);
}

bool IsCompute(const Graph& graph, NodeId node) {
  return !graph.is_constant_node(node) && !IsGetItem(graph.op(node)) &&
         !IsPureReshape(graph.dialect(), graph.op(node));
}

bool IsPureOperator(const Graph& graph, NodeId node) {
  return graph.dialect() == Dialect::kOnnx ? IsPureOnnx(graph, node)
                                           : IsPureAten(graph, node);
}

bool IsPureByDefault(const Graph& graph, NodeId node) {
  bool calls_function = false;
  for (const Body& body : graph.bodies(node)) {
    if (!body.graph->is_pure()) return false;
    calls_function |= body.is_function;
  }
  return (calls_function && graph.dialect() == Dialect::kOnnx) ||
         IsPureOperator(graph, node);
}

}  // namespace kerf::graph
