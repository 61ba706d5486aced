// What operators mean for capture, one node at a time.
//
// For ATen this follows torch 2.14: Inductor's forbidden list, and the tags
// dynamic_output_shape and data_dependent_output. For ONNX it follows ONNX
// Runtime's CUDA provider.

#ifndef KERF_CUDAGRAPHS_PLANNING_RULES_H_
#define KERF_CUDAGRAPHS_PLANNING_RULES_H_

#include <string_view>

#include "cudagraphs/capture_plan.pb.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::cudagraphs {

struct Obstacle {
  Break::Reason reason;
  std::string_view detail;
  std::string_view rewrite;  // Empty for the reason's UsualRewrite.
};

// Why the operator of `node`, with these arguments, breaks capture wherever it
// stands. Null if it does not.
const Obstacle* FindObstacle(const graph::Graph& graph, graph::NodeId node);

std::string_view UsualRewrite(Break::Reason reason);

// Whether an ONNX node gives one element, whatever is known of its input.
bool ReducesAll(const graph::Graph& graph, graph::NodeId node);

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_RULES_H_
