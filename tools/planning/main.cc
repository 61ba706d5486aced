// kerf partition: what runs where, and why.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "graph/graph.h"
#include "graph/load.h"
#include "graph/overrides.h"
#include "partition/report.pb.h"
#include "tools/cli/style.h"
#include "tools/cli/tool.h"
#include "tools/planning/binding.h"
#include "tools/planning/compare.h"
#include "tools/planning/comparison.pb.h"
#include "tools/planning/report.h"
#include "tools/planning/request.h"
#include "tools/planning/text_report.h"
#include "tools/render/formats.h"

namespace kerf::tools {
namespace {

absl::StatusOr<cli::Outcome> Run(cli::Tool& tool, const PlanRequest& request,
                                 bool compare) {
  if (compare && std::ranges::count(render::Formats(), tool.format()) > 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("--format=", tool.format(),
                     " shows one plan; with --compare use text, json or "
                     "textproto"));
  }
  std::vector<std::string> files;
  const auto load = [&](const graph::Overrides& overrides) {
    return graph::LoadGraph(request.model_path, overrides, files);
  };
  KERF_ASSIGN_OR_RETURN(const graph::Graph graph, load(request.overrides));
  KERF_RETURN_IF_ERROR(tool.Protect(files));
  Binding binding(graph, request.overrides, load);
  if (compare) {
    KERF_ASSIGN_OR_RETURN(const Comparison comparison,
                          Compare(graph, request, {.binding = &binding}));
    KERF_RETURN_IF_ERROR(tool.Print(comparison, [&](const cli::Style& style) {
      return TextComparison(comparison, style);
    }));
    return cli::Outcome::kDone;
  }
  KERF_ASSIGN_OR_RETURN(const partition::Report report,
                        MakeReport(graph, request, {.binding = &binding}));
  KERF_RETURN_IF_ERROR(tool.Print(report, [&](const cli::Style& style) {
    std::optional<std::string> drawn =
        render::Render(tool.format(), graph, report);
    return drawn ? *std::move(drawn) : TextReport(report, style);
  }));
  const std::vector<std::string> failed =
      FailedGates(request, report.summary());
  for (const std::string& message : failed) tool.Say(message);
  return failed.empty() ? cli::Outcome::kDone : cli::Outcome::kGateFailed;
}

}  // namespace
}  // namespace kerf::tools

int main(int argc, char** argv) {
  kerf::cli::Tool tool({
      .name = "partition",
      .summary =
          "Says what part of a model a back end runs, why the rest falls back, "
          "and what to fix first.",
      .arguments = "MODEL",
      .min_arguments = 1,
      .max_arguments = 1,
      .examples = {"model.onnx --backend=nnapi --dim=batch=1",
                   "model.onnx --backend=tensorrt,ort_cuda --max_partitions=3",
                   "model.pt2 --unsupported='aten.(sort|topk).*' --format=json",
                   "model.onnx --backend=coreml --format=html > plan.html",
                   "model.onnx --compare"},
      .extra_formats = kerf::render::Formats(),
  });
  kerf::tools::PlanRequest request;
  bool compare = false;
  AddPlanFlags(tool.flags(), &request);
  tool.flags().AddBool("compare",
                       "a table of every shipped back end, or of --backend's",
                       &compare);
  return tool.Main(argc, argv, [&](const std::vector<std::string>& arguments) {
    request.model_path = arguments[0];
    return kerf::tools::Run(tool, request, compare);
  });
}
