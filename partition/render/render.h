// Public. A report for people or for programs.
//
//   absl::StatusOr<std::string> page =
//       render::Render(model, explanation.report, render::Format::kHtml);

#ifndef KERF_PARTITION_RENDER_RENDER_H_
#define KERF_PARTITION_RENDER_RENDER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "graph/model.h"
#include "partition/report.pb.h"

namespace kerf::render {

// docs/pictures.md describes those from kHtml on.
enum class Format : uint8_t {
  kText,
  kJson,
  kTextproto,
  kHtml,
  kDot,
  kMarkdown,
  kModelExplorer
};
inline constexpr const char* kFormatNames[] = {
    "text", "json", "textproto", "html", "dot", "markdown", "model_explorer"};

// `report` must be of `model`. Names from the model stay text in every format.
// `color` is for kText on a terminal.
absl::StatusOr<std::string> Render(const graph::Model& model,
                                   const partition::Report& report,
                                   Format format = Format::kText,
                                   bool color = false);

}  // namespace kerf::render

#endif  // KERF_PARTITION_RENDER_RENDER_H_
