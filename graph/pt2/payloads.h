// Which of a saved module's tensors are views of one storage.

#ifndef KERF_GRAPH_PT2_PAYLOADS_H_
#define KERF_GRAPH_PT2_PAYLOADS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/pt2/zip.h"

namespace kerf::graph::pt2 {

// For each storage that several tensors share, their names.
using SharedState = std::vector<std::vector<std::string>>;

// Reads the indexes of the weights and constants of `program`, and no weight.
// The layout of torch 2.7 has none.
absl::StatusOr<SharedState> ReadSharedState(const Zip& zip,
                                            std::string_view program);

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_PAYLOADS_H_
