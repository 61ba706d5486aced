#include "partition/render/render.h"

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/proto_io.h"
#include "base/style.h"
#include "graph/model.h"
#include "partition/render/dot.h"
#include "partition/render/html.h"
#include "partition/render/markdown.h"
#include "partition/render/model_explorer.h"
#include "partition/render/text.h"
#include "partition/report.pb.h"

namespace kerf::render {

absl::StatusOr<std::string> Render(const graph::Model& model,
                                   const partition::Report& report,
                                   Format format, bool color) {
  switch (format) {
    case Format::kText:
      return TextReport(report, Style{color});
    case Format::kJson:
      return ToJson(report);
    case Format::kTextproto:
      return ToTextproto(report);
    case Format::kHtml:
      return Html(model.graph(), report);
    case Format::kDot:
      return Dot(model.graph(), report);
    case Format::kMarkdown:
      return Markdown(report);
    case Format::kModelExplorer:
      return ModelExplorerData(model.graph(), report);
  }
  return absl::InvalidArgumentError("there is no such format");
}

}  // namespace kerf::render
