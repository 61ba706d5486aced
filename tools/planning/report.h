// A graph and a request in, the whole answer out.

#ifndef KERF_TOOLS_PLANNING_REPORT_H_
#define KERF_TOOLS_PLANNING_REPORT_H_

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "partition/report.pb.h"
#include "tools/planning/binding.h"
#include "tools/planning/request.h"

namespace kerf::tools {

struct ReportOptions {
  // Whether to rank fixes and to plan the branches of an If.
  bool advise = true;
  // Of the graph that is planned. Without one, a fix that binds the model's
  // dimensions does not see the shape arithmetic that would then fold.
  Binding* binding = nullptr;
};

// `graph` must have been read with request.overrides. A DequantizeLinear of a
// weight is a constant node, yet is listed with its first reader, as a
// partition's node or as a fallback.
absl::StatusOr<partition::Report> MakeReport(const graph::Graph& graph,
                                             const PlanRequest& request,
                                             const ReportOptions& options = {});

}  // namespace kerf::tools

#endif  // KERF_TOOLS_PLANNING_REPORT_H_
