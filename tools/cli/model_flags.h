// The flags of every tool that opens a model.

#ifndef KERF_TOOLS_CLI_MODEL_FLAGS_H_
#define KERF_TOOLS_CLI_MODEL_FLAGS_H_

#include <string>

#include "absl/status/statusor.h"
#include "graph/model.h"
#include "graph/overrides.h"
#include "tools/cli/flags.h"
#include "tools/cli/tool.h"

namespace kerf::cli {

// --dim and --shape.
void AddModelFlags(Flags& flags, graph::Overrides* overrides);

// Model::Load, after which no output of `tool` may replace the model's files.
absl::StatusOr<graph::Model> LoadModel(Tool& tool, const std::string& path,
                                       const graph::Overrides& sizes);

}  // namespace kerf::cli

#endif  // KERF_TOOLS_CLI_MODEL_FLAGS_H_
