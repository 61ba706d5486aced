// Which tensors of an ATen graph lie on the host when the model runs on a GPU.

#ifndef KERF_CUDAGRAPHS_PLANNING_HOST_TENSORS_H_
#define KERF_CUDAGRAPHS_PLANNING_HOST_TENSORS_H_

#include <vector>

#include "graph/graph.h"

namespace kerf::cudagraphs {

// Whether any value says that it is on a device other than the host.
bool NamesADevice(const graph::Graph& graph);

// For each value, whether it is a host tensor. Near linear.
//
// With `devices_named`, those are the ones that say "cpu". Otherwise the model
// was exported on the host and will be moved, and they are what comes of an
// explicit move. Such an export spells x.cpu() and x.to(y.device) alike. A move
// is taken for the second if its result meets the model's inputs or weights,
// which on a GPU the first could not, or if it starts from the host.
std::vector<bool> HostTensors(const graph::Graph& graph, bool devices_named);

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_HOST_TENSORS_H_
