// kerf split: cuts an ONNX model into stages that run.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/graph.h"
#include "graph/load.h"
#include "graph/onnx/model.h"
#include "graph/overrides.h"
#include "graph/sniff.h"
#include "partition/report.pb.h"
#include "tools/cli/flags.h"
#include "tools/cli/style.h"
#include "tools/cli/tool.h"
#include "tools/planning/report.h"
#include "tools/planning/request.h"
#include "tools/splitting/folds.h"
#include "tools/splitting/manifest.pb.h"
#include "tools/splitting/placement.h"
#include "tools/splitting/plan_file.h"
#include "tools/splitting/staging.h"
#include "tools/splitting/write.h"

namespace kerf::split {
namespace {

// These would have no effect on a plan that is already made.
constexpr std::string_view kPlanningFlags[] = {
    "assume_fixed", "connected",   "max_partitions", "max_weight_bytes",
    "min_nodes",    "min_offload", "objective",      "pin"};

struct Request {
  tools::PlanRequest planning;
  std::string plan_file;
  std::vector<std::string> at, inputs, outputs;
  WriteOptions write;

  bool extracts() const { return !inputs.empty() || !outputs.empty(); }
};

void AddFlags(cli::Flags& flags, Request& request) {
  flags.AddString("out=DIR", "the folder for the stages and manifest.json",
                  &request.write.folder);
  flags.AddBool("force", "replace stages that are already there",
                &request.write.force);
  flags.AddString("plan=FILE", "cut as this plan from kerf partition says",
                  &request.plan_file);
  flags.AddRepeated("at=VALUE,...", "cut at these values", &request.at);
  flags.AddRepeated("inputs=VALUE,...", "extract the part after these values",
                    &request.inputs);
  flags.AddRepeated("outputs=VALUE,...", "extract the part up to these values",
                    &request.outputs);
  flags.AddBytes("inline_limit=SIZE", "larger stages get external data (2GB)",
                 &request.write.inline_limit);
  tools::AddPlanFlags(flags, &request.planning);
}

absl::Status CheckUsage(const Request& request, const cli::Flags& flags) {
  const bool plans_anew =
      request.planning.names_a_device() ||
      std::ranges::any_of(kPlanningFlags, [&](std::string_view name) {
        return flags.WasGiven(name);
      });
  const int ways = plans_anew + !request.plan_file.empty() +
                   !request.at.empty() + request.extracts();
  if (ways != 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "say where to cut", ways == 0 ? "" : " in one way only",
        ": with --backend and the other flags of kerf partition, with --plan, "
        "with --at, or with --inputs and --outputs"));
  }
  if (request.write.folder.empty()) {
    return absl::InvalidArgumentError(
        "name a folder for the stages with --out=DIR");
  }
  return absl::OkStatus();
}

// For these, kerf partition plans with example sizes, which no stage should be
// tied to.
absl::Status CheckAssumptions(const partition::Report& plan) {
  for (const std::string& cause : plan.assumed_fixed()) {
    if (!cause.starts_with("dim:")) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("--assume_fixed=", cause,
                     " does not say what size the stages are for; give it with "
                     "--dim=NAME=N or --shape='INPUT=[DIMS]'"));
  }
  return absl::OkStatus();
}

absl::StatusOr<graph::OnnxModel> ReadModel(const std::string& path,
                                           const graph::Overrides& overrides) {
  KERF_ASSIGN_OR_RETURN(const graph::FileFormat format, graph::SniffFile(path));
  if (format != graph::FileFormat::kOnnx) {
    // The reader of that format can best say what the file is.
    KERF_RETURN_IF_ERROR(graph::LoadGraph(path).status());
    return absl::InvalidArgumentError(absl::StrCat(
        path,
        " is not an ONNX model, and only those can be split; export it "
        "to ONNX, or cut a PyTorch graph with kerf.fx"));
  }
  absl::StatusOr<graph::OnnxModel> model =
      graph::OnnxModel::Read(path, overrides);
  if (!model.ok()) return InFile(path, model.status());
  return model;
}

absl::StatusOr<Placement> Place(const graph::Graph& graph,
                                const Request& request,
                                const std::optional<partition::Report>& plan) {
  if (!request.at.empty()) return PlaceAtValues(graph, request.at);
  if (!plan) return PlaceBetween(graph, request.inputs, request.outputs);
  absl::StatusOr<Placement> placement = PlaceByPlan(graph, *plan);
  if (placement.ok() || request.plan_file.empty()) return placement;
  return InFile(request.plan_file, placement.status());
}

std::string Render(const Manifest& manifest, const std::string& folder,
                   const cli::Style& style) {
  std::vector<std::vector<std::string>> rows = {
      {"file", "runs on", "nodes", "inputs", "outputs", "size"}};
  int64_t bytes = 0;
  for (const StageInfo& stage : manifest.stages()) {
    bytes += stage.bytes();
    rows.push_back(
        {stage.file(), Printable(stage.backend(), 40),
         WithCommas(stage.live_nodes()), WithCommas(stage.inputs_size()),
         WithCommas(stage.outputs_size()), HumanBytes(stage.bytes())});
  }
  constexpr int kShown = 20;
  std::string rest;
  if (manifest.stages_size() > kShown + 1) {
    rows.resize(kShown + 1);
    rest = absl::StrCat("  and ", WithCommas(manifest.stages_size() - kShown),
                        " more, which manifest.json lists\n");
  }
  return absl::StrCat(style.Bold(absl::StrCat(
                          "Wrote ", Counted(manifest.stages_size(), "stage"),
                          " (", HumanBytes(bytes), ") to ", Printable(folder))),
                      "\n", cli::Table(rows, "llrrrr"), rest);
}

void Warn(const cli::Tool& tool, std::string_view warning) {
  tool.Say(absl::StrCat("warning: ", warning));
}

absl::StatusOr<cli::Outcome> Split(Request& request, cli::Tool& tool) {
  KERF_RETURN_IF_ERROR(CheckUsage(request, tool.flags()));
  graph::Overrides& overrides = request.planning.overrides;
  std::optional<partition::Report> plan;
  if (!request.plan_file.empty()) {
    KERF_ASSIGN_OR_RETURN(plan, ReadPlan(request.plan_file, overrides));
  }
  KERF_ASSIGN_OR_RETURN(const graph::OnnxModel model,
                        ReadModel(request.planning.model_path, overrides));
  KERF_RETURN_IF_ERROR(tool.Protect(model.file().files()));
  request.write.keep.assign(tool.sources().begin(), tool.sources().end());
  const graph::Graph& graph = model.graph();
  if (!plan && request.at.empty() && !request.extracts()) {
    KERF_ASSIGN_OR_RETURN(
        plan, tools::MakeReport(graph, request.planning, {.advise = false}));
    KERF_RETURN_IF_ERROR(CheckAssumptions(*plan));
    const std::vector<std::string> failed =
        tools::FailedGates(request.planning, plan->summary());
    for (const std::string& gate : failed) tool.Say(gate);
    if (!failed.empty()) return cli::Outcome::kGateFailed;
  }
  KERF_ASSIGN_OR_RETURN(const Placement placement, Place(graph, request, plan));
  KERF_ASSIGN_OR_RETURN(const auto unproved, UnprovedFolds(model, placement));
  KERF_ASSIGN_OR_RETURN(std::vector<Stage> stages,
                        MakeStages(graph, placement, unproved));
  // Only an extracted part has any, and it is one stage.
  stages.front().part.unsized = SteeredValues(model, placement);
  KERF_ASSIGN_OR_RETURN(
      const Manifest manifest,
      WriteStages(model, overrides, placement, stages, request.write));
  if (plan && request.plan_file.empty()) {
    for (const std::string& warning : plan->warnings()) Warn(tool, warning);
    if (plan->partitions().empty()) {
      Warn(tool, "nothing is offloaded; kerf partition says why");
    }
  }
  for (const std::string& warning : manifest.warnings()) Warn(tool, warning);
  KERF_RETURN_IF_ERROR(tool.Print(manifest, [&](const cli::Style& style) {
    return Render(manifest, request.write.folder, style);
  }));
  return cli::Outcome::kDone;
}

}  // namespace
}  // namespace kerf::split

int main(int argc, char** argv) {
  kerf::cli::Tool tool({
      .name = "split",
      .summary = "Cuts an ONNX model into stages that run one after another.",
      .arguments = "MODEL",
      .min_arguments = 1,
      .max_arguments = 1,
      .examples = {"model.onnx --backend=qnn --dim=batch=1 --out=stages",
                   "model.onnx --plan=plan.json --out=stages",
                   "model.onnx --at=features --out=halves",
                   "model.onnx --inputs=features --outputs=logits --out=head"},
  });
  kerf::split::Request request;
  kerf::split::AddFlags(tool.flags(), request);
  return tool.Main(argc, argv, [&](const std::vector<std::string>& arguments) {
    request.planning.model_path = arguments[0];
    return kerf::split::Split(request, tool);
  });
}
