// kerf capture: plans CUDA-graph capture, and the batch sizes to capture at.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "cudagraphs/capture_plan.pb.h"
#include "cudagraphs/planning/histogram.h"
#include "cudagraphs/planning/histogram_header.h"
#include "cudagraphs/planning/planner.h"
#include "cudagraphs/planning/sizes.h"
#include "graph/graph.h"
#include "graph/load.h"
#include "graph/overrides.h"
#include "tools/capturing/text_report.h"
#include "tools/cli/flags.h"
#include "tools/cli/style.h"
#include "tools/cli/tool.h"
#include "tools/planning/model_flags.h"

namespace kerf::tools {
namespace {

using cudagraphs::Bin;
using cudagraphs::CapturePlan;

constexpr int64_t kDefaultMaxBatch = 512;  // vLLM's.
constexpr int64_t kMaxLadder = 1 << 20;

struct Options {
  cudagraphs::PlanOptions plan;
  graph::Overrides overrides;
  std::optional<int64_t> max_batch, budget;
  std::string histogram;
  bool verbose = false;
};

absl::Status AddLadder(int64_t max_batch, CapturePlan& plan) {
  if (cudagraphs::CountDefaultSizes(max_batch) > kMaxLadder) {
    return absl::InvalidArgumentError(
        absl::StrCat("the default ladder up to ", WithCommas(max_batch),
                     " has over ", Counted(kMaxLadder, "size"),
                     "; lower --max_batch or give a --histogram"));
  }
  const std::vector<int64_t> sizes = cudagraphs::DefaultSizes(max_batch);
  plan.mutable_sizes()->Assign(sizes.begin(), sizes.end());
  return absl::OkStatus();
}

void Describe(const cudagraphs::Column& column,
              cudagraphs::Traffic::Column& out) {
  out.set_number(column.index + 1);
  out.set_name(column.name);
}

absl::Status AddBestSizes(const Options& options, CapturePlan& plan) {
  const bool piped = options.histogram == "-";
  const std::string name = piped ? "standard input" : options.histogram;
  const absl::StatusOr<cudagraphs::Histogram> histogram =
      cudagraphs::ReadHistogram(piped ? "/dev/stdin" : options.histogram);
  if (!histogram.ok()) return InFile(name, histogram.status());
  const std::vector<Bin>& bins = histogram->bins;
  const int64_t max_batch = options.max_batch.value_or(bins.back().size);
  cudagraphs::Traffic& traffic = *plan.mutable_traffic();
  Describe(histogram->columns.size, *traffic.mutable_size_column());
  Describe(histogram->columns.count, *traffic.mutable_count_column());
  for (const Bin& bin : bins) {
    traffic.set_batches(traffic.batches() + bin.count);
    traffic.set_rows(traffic.rows() + bin.count * bin.size);
    if (bin.size > max_batch) {
      traffic.set_eager_batches(traffic.eager_batches() + bin.count);
    }
  }
  if (traffic.batches() > cudagraphs::kMaxRows / max_batch) {
    return absl::InvalidArgumentError(
        absl::StrCat(name,
                     ": the counts are too large for this --max_batch; "
                     "scale them all down"));
  }
  traffic.set_default_graphs(cudagraphs::CountDefaultSizes(max_batch));
  traffic.set_default_padded_rows(cudagraphs::DefaultPadding(bins, max_batch));
  const std::vector<int64_t> sizes = cudagraphs::BestSizes(
      bins, max_batch, options.budget.value_or(traffic.default_graphs()));
  traffic.set_padded_rows(cudagraphs::Padding(bins, sizes));
  plan.mutable_sizes()->Assign(sizes.begin(), sizes.end());
  return absl::OkStatus();
}

absl::Status CheckFlags(const Options& options, const cli::Flags& flags,
                        bool has_model) {
  if (options.max_batch > cudagraphs::kMaxBatch) {
    return absl::InvalidArgumentError(
        absl::StrCat("--max_batch is over the limit of ",
                     WithCommas(cudagraphs::kMaxBatch)));
  }
  if (flags.WasGiven("histogram") && options.histogram.empty()) {
    return absl::InvalidArgumentError("--histogram needs the name of a file");
  }
  if (options.budget && options.histogram.empty()) {
    return absl::InvalidArgumentError(
        "--budget needs --histogram=FILE, the batch sizes to choose for");
  }
  for (const char* flag : {"split_at", "min_nodes", "dim", "shape"}) {
    if (!has_model && flags.WasGiven(flag)) {
      return absl::InvalidArgumentError(
          absl::StrCat("--", flag, " needs a MODEL"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<CapturePlan> Plan(cli::Tool& tool, const Options& options,
                                 const std::vector<std::string>& models) {
  CapturePlan plan;
  plan.set_schema_version(1);
  if (!models.empty()) {
    std::vector<std::string> files;
    KERF_ASSIGN_OR_RETURN(
        const graph::Graph graph,
        graph::LoadGraph(models[0], options.overrides, files));
    KERF_RETURN_IF_ERROR(tool.Protect(files));
    KERF_ASSIGN_OR_RETURN(plan, cudagraphs::PlanCapture(graph, options.plan));
    plan.set_model(FileName(models[0]));
    for (const std::string& warning : graph.warnings()) {
      // That one is about back ends that decompose; capture takes it as it is.
      if (!warning.starts_with("this export is not decomposed")) {
        plan.add_warnings(warning);
      }
    }
  }
  if (options.histogram == "-") {
    KERF_RETURN_IF_ERROR(tool.Protect(std::vector<std::string>{"/dev/stdin"}));
  }
  KERF_RETURN_IF_ERROR(
      options.histogram.empty()
          ? AddLadder(options.max_batch.value_or(kDefaultMaxBatch), plan)
          : AddBestSizes(options, plan));
  return plan;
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
                    &options.plan.split_at);
  flags.AddInt("min_nodes=N",
               "leave pieces with fewer kernels eager (default 2)", 0,
               &options.plan.min_nodes);
  flags.AddInt("max_batch=N",
               "the largest size (default 512, or the histogram's)", 1,
               &options.max_batch);
  flags.AddString("histogram=FILE",
                  "batch sizes and their counts, as CSV or TSV; - is stdin",
                  &options.histogram);
  flags.AddInt("budget=N",
               "how many sizes to choose (default: as the ladder has)", 1,
               &options.budget);
  AddModelFlags(flags, &options.overrides);
  flags.AddBool("verbose", "list every piece, break and size",
                &options.verbose);

  return tool.Main(
      argc, argv,
      [&](const std::vector<std::string>& models)
          -> absl::StatusOr<cli::Outcome> {
        KERF_RETURN_IF_ERROR(CheckFlags(options, flags, !models.empty()));
        KERF_ASSIGN_OR_RETURN(const CapturePlan plan,
                              Plan(tool, options, models));
        KERF_RETURN_IF_ERROR(tool.Print(plan, [&](const cli::Style& style) {
          return CaptureReport(plan, options.verbose, style);
        }));
        return cli::Outcome::kDone;
      });
}

}  // namespace
}  // namespace kerf::tools

int main(int argc, char** argv) { return kerf::tools::Main(argc, argv); }
