// What the operator table comes to for one node, given its arguments.

#ifndef KERF_GRAPH_OPS_NODES_H_
#define KERF_GRAPH_OPS_NODES_H_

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

// Whether `node` counts towards --min_nodes: all but constants, getitem and
// pure reshapes.
bool IsCompute(const Graph& graph, NodeId node);

// Whether it may queue a kernel. Bodies are not looked at.
bool LaunchesWork(const Graph& graph, NodeId node);

// The purity that a node has unless its reader states one: its bodies are pure,
// and it calls a function, or is known to give the same outputs for the same
// inputs and to do nothing else.
bool IsPureByDefault(const Graph& graph, NodeId node);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_OPS_NODES_H_
