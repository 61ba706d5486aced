// What is true of an operator on every back end.

#ifndef KERF_GRAPH_OP_TRAITS_H_
#define KERF_GRAPH_OP_TRAITS_H_

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace kerf::graph {

// "Conv", "com.microsoft::Gelu", "aten.add.Tensor".
std::string QualifiedName(const Op& op);

// "" for "ai.onnx", the default domain's other name.
inline std::string_view CanonicalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

// "aten.add" for "aten.add.Tensor"; other names are unchanged.
std::string_view WithoutOverload(std::string_view aten_name);

// Picks one element of a tuple.
bool IsGetItem(const Op& op);

// QuantizeLinear and DequantizeLinear, and their ATen kin.
bool IsQuantize(const Op& op);
bool IsDequantize(const Op& op);

// Reads only the shape of its input.
bool MeasuresShape(const Op& op);

// Only gives its input's elements another shape: Reshape, Squeeze, aten.view.
bool IsPureReshape(Dialect dialect, const Op& op);

// Whether `node` counts towards --min_nodes: all but constants, getitem and
// pure reshapes.
bool IsCompute(const Graph& graph, NodeId node);

// Whether the operator of `node` is known to give the same outputs for the same
// inputs and to do nothing else. Bodies are not looked at. False for random
// draws, training-mode Dropout, in-place writes, assertions and foreign
// domains.
bool IsPureOperator(const Graph& graph, NodeId node);

// The purity that a node has unless its reader states one: its bodies are pure,
// and it has a pure operator or calls a function.
bool IsPureByDefault(const Graph& graph, NodeId node);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_OP_TRAITS_H_
