// Writes stages and their manifest to a folder.

#ifndef KERF_TOOLS_SPLITTING_WRITE_H_
#define KERF_TOOLS_SPLITTING_WRITE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/onnx/model.h"
#include "graph/overrides.h"
#include "tools/splitting/manifest.pb.h"
#include "tools/splitting/placement.h"
#include "tools/splitting/staging.h"

namespace kerf::split {

struct WriteOptions {
  std::string folder;
  bool force = false;
  std::optional<int64_t> inline_limit;
  // Files never to replace, besides those of the model.
  std::vector<std::string> keep;
};

// `model` was read under `overrides`, and `stages` were made from `placement`.
// Types and weight files are checked before anything is written. Memory follows
// the graph and not the weights. Returns the manifest.
absl::StatusOr<Manifest> WriteStages(const graph::OnnxModel& model,
                                     const graph::Overrides& overrides,
                                     const Placement& placement,
                                     std::span<const Stage> stages,
                                     const WriteOptions& options);

}  // namespace kerf::split

#endif  // KERF_TOOLS_SPLITTING_WRITE_H_
