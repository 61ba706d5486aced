// ONNX Runtime's CUDA and WebGPU providers leave a Shape's result on the CPU,
// and give the CPU the small arithmetic on it too, which saves two copies.

#ifndef KERF_ACCEL_RUNTIMES_HOST_SHAPES_H_
#define KERF_ACCEL_RUNTIMES_HOST_SHAPES_H_

#include <vector>

#include "graph/graph.h"

namespace kerf::runtimes {

// For each node, whether it is left there, whatever the provider could do with
// it. `taken` says which nodes the provider has a kernel for. Linear.
std::vector<bool> ShapeArithmetic(const graph::Graph& graph,
                                  const std::vector<bool>& taken);

}  // namespace kerf::runtimes

#endif  // KERF_ACCEL_RUNTIMES_HOST_SHAPES_H_
