#include "graph/onnx/reader.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/onnx/model.h"
#include "graph/overrides.h"

namespace kerf::graph {

absl::StatusOr<Graph> ReadOnnx(const std::string& path,
                               const Overrides& overrides,
                               std::vector<std::string>* files) {
  std::vector<std::string> unwanted;
  return OnnxModel::ReadGraph(path, overrides,
                              files != nullptr ? *files : unwanted);
}

}  // namespace kerf::graph
