#include "graph/load.h"

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "graph/graph.h"
#include "graph/model.h"
#include "graph/overrides.h"
#include "graph/sniff.h"

namespace kerf::graph {

absl::StatusOr<FileFormat> SniffFile(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const UniqueFd fd, OpenToRead(path));
  return Sniff(fd, path);
}

absl::StatusOr<Graph> LoadGraph(const std::string& path,
                                const Overrides& overrides) {
  KERF_ASSIGN_OR_RETURN(Model model, Model::Load(path, overrides));
  return std::move(model).graph();
}

}  // namespace kerf::graph
