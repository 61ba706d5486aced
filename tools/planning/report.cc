#include "tools/planning/report.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "graph/fingerprint.h"
#include "graph/graph.h"
#include "graph/overrides.h"
#include "graph/type.h"
#include "graph/walk.h"
#include "partition/report.pb.h"
#include "tools/planning/advice.h"
#include "tools/planning/binding.h"
#include "tools/planning/describe.h"
#include "tools/planning/planner.h"
#include "tools/planning/policy.h"
#include "tools/planning/request.h"
#include "tools/planning/what_if.h"

namespace kerf::tools {
namespace {

using graph::Graph;
using graph::NodeId;
using partition::Report;

// The If that holds most of the model's live nodes, or kNoNode.
NodeId DominantIf(const Graph& graph) {
  graph::InnerNodeCounter counter;
  NodeId largest = graph::kNoNode;
  int64_t inside = 0, all = 0;
  for (NodeId n = 0; graph.nesting() > 0 && n < graph.num_nodes(); ++n) {
    if (graph.is_constant_node(n)) continue;
    const int64_t count = counter.Count(graph, n);
    const std::string& op = graph.op(n).name;
    all = graph::SaturatingAdd(all, graph::SaturatingAdd(count, 1));
    if ((op == "If" || op == "higher_order.cond") && count > inside) {
      largest = n;
      inside = count;
    }
  }
  return inside >= all - inside ? largest : graph::kNoNode;
}

absl::Status AddBranches(const Planner& outer,
                         std::span<const std::string> fixed, Report& report) {
  const NodeId node = DominantIf(outer.graph());
  if (node == graph::kNoNode) return absl::OkStatus();
  for (const graph::Body& body : outer.graph().bodies(node)) {
    KERF_ASSIGN_OR_RETURN(
        const std::unique_ptr<const Planner> planner,
        Planner::Create(*body.graph, outer.policy(), outer.request()));
    Binding binding(*body.graph, outer.request().overrides);
    WhatIf what_if(*planner, binding);
    KERF_ASSIGN_OR_RETURN(const WhatIf::Result result, what_if.Solve(fixed));
    partition::Branch& branch = *report.add_branches();
    branch.set_node(outer.graph().node_name(node));
    branch.set_name(body.name);
    *branch.mutable_plan() = Describe(*planner, result.placement);
    KERF_RETURN_IF_ERROR(
        AddFixes(what_if, fixed, result, *branch.mutable_plan()));
  }
  return absl::OkStatus();
}

void RecordOverrides(const graph::Overrides& overrides, Report& report) {
  for (const auto& [name, size] : overrides.dims) {
    report.add_dims(absl::StrCat(name, "=", size));
  }
  for (const auto& [name, type] : overrides.types) {
    report.add_shapes(absl::StrCat(name, "=", ToString(type)));
  }
}

}  // namespace

absl::StatusOr<Report> MakeReport(const Graph& graph,
                                  const PlanRequest& request,
                                  const ReportOptions& options) {
  KERF_ASSIGN_OR_RETURN(const Policy policy, Policy::Create(request, graph));
  KERF_ASSIGN_OR_RETURN(const std::unique_ptr<const Planner> planner,
                        Planner::Create(graph, policy, request));
  Binding unread(graph, request.overrides);
  WhatIf what_if(*planner,
                 options.binding != nullptr ? *options.binding : unread);
  KERF_ASSIGN_OR_RETURN(const std::vector<std::string> fixed,
                        what_if.Resolve(request.assume_fixed));
  KERF_ASSIGN_OR_RETURN(const WhatIf::Result result, what_if.Solve(fixed));

  Report report = Describe(*result.planner, result.placement);
  partition::ModelInfo& model = *report.mutable_model();
  model.set_file(FileName(request.model_path));
  model.set_dialect(DialectName(graph.dialect()));
  model.set_fingerprint(Fingerprint(graph));
  RecordOverrides(result.planner == planner.get()
                      ? request.overrides
                      : what_if.binding().overrides(),
                  report);
  for (const std::string& cause : fixed) report.add_assumed_fixed(cause);
  for (const std::string& warning : graph.warnings())
    report.add_warnings(warning);
  for (const std::string& warning : policy.warnings()) {
    report.add_warnings(warning);
  }
  if (options.advise) {
    KERF_RETURN_IF_ERROR(AddFixes(what_if, fixed, result, report));
    KERF_RETURN_IF_ERROR(AddBranches(*result.planner, fixed, report));
  }
  return report;
}

}  // namespace kerf::tools
