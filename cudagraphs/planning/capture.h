// Public. Plans the capture of a model as CUDA graphs, with no GPU.
//
//   CaptureOptions options = {.split_at = {".*Attention"}, .budget = 8};
//   options.histogram = Histogram{.bins = {{1, 500}, {8, 200}, {48, 3}}};
//   absl::StatusOr<CapturePlan> plan = PlanCapture(model, options);

#ifndef KERF_CUDAGRAPHS_PLANNING_CAPTURE_H_
#define KERF_CUDAGRAPHS_PLANNING_CAPTURE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cudagraphs/capture_plan.pb.h"
#include "cudagraphs/planning/histogram.h"
#include "graph/model.h"

namespace kerf::cudagraphs {

// docs/cuda_graphs.md says what each means.
struct CaptureOptions {
  std::vector<std::string> split_at = {};  // RE2, on operators.
  int64_t min_nodes = 2;
  std::optional<int64_t> max_batch = {}, budget = {};
  std::optional<Histogram> histogram = {};  // Its sizes must ascend.
};

// Messages name each option by its flag in `kerf capture`.
absl::StatusOr<CapturePlan> PlanCapture(const graph::Model& model,
                                        const CaptureOptions& options = {});

// The batch sizes alone.
absl::StatusOr<CapturePlan> PlanSizes(const CaptureOptions& options);

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_CAPTURE_H_
