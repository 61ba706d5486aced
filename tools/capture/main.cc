// kerf capture: plans CUDA-graph capture, and the batch sizes to capture at.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/style.h"
#include "cudagraphs/capture_plan.pb.h"
#include "cudagraphs/planning/capture.h"
#include "cudagraphs/planning/histogram.h"
#include "cudagraphs/planning/text_report.h"
#include "graph/graph.h"
#include "graph/model.h"
#include "graph/overrides.h"
#include "tools/cli/flags.h"
#include "tools/cli/model_flags.h"
#include "tools/cli/tool.h"

namespace kerf::tools {
namespace {

using cudagraphs::CapturePlan;

struct Options : cudagraphs::CaptureOptions {
  graph::Overrides sizes;
  std::string histogram_file;
  bool verbose = false;
};

absl::StatusOr<CapturePlan> Plan(cli::Tool& tool, Options& options,
                                 const std::vector<std::string>& models) {
  for (const char* flag : {"split_at", "min_nodes", "dim", "shape"}) {
    if (models.empty() && tool.flags().WasGiven(flag)) {
      return absl::InvalidArgumentError(
          absl::StrCat("--", flag, " needs a MODEL"));
    }
  }
  if (tool.flags().WasGiven("histogram")) {
    if (options.histogram_file.empty())
      return absl::InvalidArgumentError("--histogram needs the name of a file");
    const bool piped = options.histogram_file == "-";
    const std::string path = piped ? "/dev/stdin" : options.histogram_file;
    KERF_RETURN_IF_ERROR(tool.Protect({&path, 1}));
    const auto histogram = cudagraphs::ReadHistogram(path);
    if (!histogram.ok())
      return InFile(piped ? "standard input" : path, histogram.status());
    options.histogram = *histogram;
  }
  if (models.empty()) return PlanSizes(options);
  KERF_ASSIGN_OR_RETURN(const graph::Model model,
                        LoadModel(tool, models[0], options.sizes));
  return PlanCapture(model, options);
}

int Main(int argc, char** argv) {
  cli::Tool tool({
      .name = "capture",
      .summary = "Says what CUDA graphs can capture of a model, and at which "
                 "batch sizes.",
      .arguments = "[MODEL]",
      .max_arguments = 1,
      .examples = {"model.onnx",
                   "model.pt2 --split_at='.*attention.*' --max_batch=128",
                   "--histogram=batches.csv --budget=8"},
  });
  Options options;
  cli::Flags& flags = tool.flags();
  flags.AddRepeated("split_at=RE", "leave these operators eager; may repeat",
                    &options.split_at);
  flags.AddInt("min_nodes=N",
               "leave pieces with fewer kernels eager (default 2)", 0,
               &options.min_nodes);
  flags.AddInt("max_batch=N",
               "the largest size (default 512, or the histogram's)", 1,
               &options.max_batch);
  flags.AddString("histogram=FILE",
                  "batch sizes and their counts, as CSV or TSV; - is stdin",
                  &options.histogram_file);
  flags.AddInt("budget=N",
               "how many sizes to choose (default: as the ladder has)", 1,
               &options.budget);
  AddModelFlags(flags, &options.sizes);
  flags.AddBool("verbose", "list every piece, break and size",
                &options.verbose);

  return tool.Main(
      argc, argv,
      [&](const std::vector<std::string>& models) -> absl::StatusOr<cli::Exit> {
        KERF_ASSIGN_OR_RETURN(const CapturePlan plan,
                              Plan(tool, options, models));
        KERF_RETURN_IF_ERROR(tool.Print(plan, [&](const Style& style) {
          return CaptureReport(plan, options.verbose, style);
        }));
        return cli::Exit::kDone;
      });
}

}  // namespace
}  // namespace kerf::tools

int main(int argc, char** argv) { return kerf::tools::Main(argc, argv); }
