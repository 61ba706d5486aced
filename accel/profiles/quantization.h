// Finds the quantise steps around an ONNX node.

#ifndef KERF_ACCEL_PROFILES_QUANTIZATION_H_
#define KERF_ACCEL_PROFILES_QUANTIZATION_H_

#include <optional>

#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

// The values of one QuantizeLinear or DequantizeLinear. Any may be kNoValue.
struct Quantization {
  graph::ValueId stored = graph::kNoValue;  // The narrow side.
  graph::ValueId scale = graph::kNoValue;
  graph::ValueId zero_point = graph::kNoValue;
};

// Of the DequantizeLinear that makes `input`, if one does.
std::optional<Quantization> QuantizationBefore(const graph::Graph& graph,
                                               graph::ValueId input);

// Of the first QuantizeLinear that reads `output`, if nothing else does and the
// graph does not return it. One Relu or Clip may stand between.
std::optional<Quantization> QuantizationAfter(const graph::Graph& graph,
                                              graph::ValueId output);

// Whether the node's data inputs are dequantised and each used output is
// quantised. Booleans, and outputs that are indices, do not count.
bool IsQuantized(const graph::Graph& graph, graph::NodeId node);

// Whether scale and zero point are equal. Absent if that is unknown.
std::optional<bool> SameParameters(const graph::Graph& graph,
                                   const Quantization& a,
                                   const Quantization& b);

// Whether `value` is dequantised, or a few nodes' first inputs lead to that.
bool FollowsDequantize(const graph::Graph& graph, graph::ValueId value);

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_QUANTIZATION_H_
