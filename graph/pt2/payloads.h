// Which of a saved module's tensors are views of one storage.

#ifndef KERF_GRAPH_PT2_PAYLOADS_H_
#define KERF_GRAPH_PT2_PAYLOADS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace kerf::graph::pt2 {

// For each storage that several buffers or constants share, their names.
using SharedState = std::vector<std::vector<std::string>>;

// Reads the archive's indexes of weights and constants, and no weight. The
// layout of torch 2.7 has none. A storage that holds a parameter is left out:
// torch saves all fake or meta tensors of a dtype as if they shared one.
absl::StatusOr<SharedState> ReadSharedState(const std::string& path);

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_PAYLOADS_H_
