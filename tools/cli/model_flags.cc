#include "tools/cli/model_flags.h"

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "graph/model.h"
#include "graph/overrides.h"
#include "tools/cli/flags.h"
#include "tools/cli/tool.h"

namespace kerf::cli {

void AddModelFlags(Flags& flags, graph::Overrides* overrides) {
  flags.Add("dim=NAME=N", "give a named dimension a size; may repeat",
            [=](std::string_view text) { return overrides->AddDims(text); });
  flags.Add("shape=VALUE=DTYPE[DIMS]", "give a value a type; may repeat",
            [=](std::string_view text) { return overrides->AddType(text); });
}

absl::StatusOr<graph::Model> LoadModel(Tool& tool, const std::string& path,
                                       const graph::Overrides& sizes) {
  absl::StatusOr<graph::Model> model = graph::Model::Load(path, sizes);
  if (model.ok()) KERF_RETURN_IF_ERROR(tool.Protect(model->files()));
  return model;
}

}  // namespace kerf::cli
