// Node times that ONNX Runtime measured.

#ifndef KERF_PARTITION_COST_NODE_TIMES_H_
#define KERF_PARTITION_COST_NODE_TIMES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace kerf::partition {

class NodeTimes {
 public:
  // Reads the JSON that SessionOptions.enable_profiling writes. A node's time
  // is the median of its runs on the CPU provider.
  static absl::StatusOr<NodeTimes> Read(const std::string& path);

  // The file's name, without its folder.
  const std::string& file() const { return file_; }

  // Microseconds for each node that was measured.
  std::vector<std::optional<double>> For(const graph::Graph& graph) const;

 private:
  std::string file_;
  absl::flat_hash_map<std::string, double> us_;  // By ONNX Runtime's name.
};

}  // namespace kerf::partition

#endif  // KERF_PARTITION_COST_NODE_TIMES_H_
