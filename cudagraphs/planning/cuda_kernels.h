// ONNX Runtime captures only what its CUDA provider takes, which the ort_cuda
// profile says.

#ifndef KERF_CUDAGRAPHS_PLANNING_CUDA_KERNELS_H_
#define KERF_CUDAGRAPHS_PLANNING_CUDA_KERNELS_H_

#include <optional>
#include <string>

#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::cudagraphs {

// Why an ONNX node runs on the host; absent if it does not, or if its operator
// is the user's own.
std::optional<std::string> WhyNoCudaKernel(const graph::Graph& graph,
                                           graph::NodeId node);

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_CUDA_KERNELS_H_
