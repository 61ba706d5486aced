#include "tools/planning/what_if.h"

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "graph/graph.h"
#include "tools/planning/planner.h"
#include "tools/planning/verdicts.h"

namespace kerf::tools {
namespace {

void AddNames(const Planner& planner, std::set<std::string>& names) {
  for (const Finding& finding : planner.verdicts().findings) {
    if (finding.change.empty()) continue;
    names.insert(finding.cause);
    names.insert(finding.op);
  }
}

}  // namespace

absl::StatusOr<const Planner*> WhatIf::Bound() {
  const graph::Graph* graph = binding_.BoundGraph();
  if (graph != nullptr && bound_planner_ == nullptr) {
    KERF_ASSIGN_OR_RETURN(
        bound_planner_,
        Planner::Create(*graph, planner_.policy(), planner_.request()));
  }
  return bound_planner_.get();
}

absl::StatusOr<WhatIf::Result> WhatIf::Solve(
    std::span<const std::string> fixed) {
  std::vector<std::string> causes(fixed.begin(), fixed.end());
  const Planner* planner = &planner_;
  if (binding_.IsAskedFor(fixed)) {
    KERF_ASSIGN_OR_RETURN(const Planner* bound, Bound());
    if (bound == nullptr) {
      for (const std::string& name : binding_.dims())
        causes.push_back("dim:" + name);
    } else {
      planner = bound;
      // What is still unknown depends on the data, and no flag fixes that.
      if (binding_.cause() == "dim:?") std::erase(causes, "dim:?");
    }
  }
  KERF_ASSIGN_OR_RETURN(Placement placement, planner->Solve(causes));
  return Result{planner, std::move(placement)};
}

absl::StatusOr<std::vector<std::string>> WhatIf::Resolve(
    std::span<const std::string> typed) {
  std::vector<std::string> fixed;
  if (typed.empty()) return fixed;
  std::set<std::string> known;
  AddNames(planner_, known);
  for (const std::string& name : binding_.dims())
    known.insert({"dim:*", "dim:" + name});
  for (const std::string& text : typed) {
    if (known.contains(text)) {
      fixed.push_back(text);
    } else {
      for (const std::string_view part : absl::StrSplit(text, ','))
        fixed.emplace_back(part);
    }
  }
  if (binding_.IsAskedFor(fixed)) {
    KERF_ASSIGN_OR_RETURN(const Planner* bound, Bound());
    if (bound != nullptr) AddNames(*bound, known);
  }
  for (const std::string& name : fixed) {
    if (known.contains(name)) continue;
    const std::string hint =
        DidYouMean(name, std::vector<std::string>(known.begin(), known.end()));
    return absl::InvalidArgumentError(absl::StrCat(
        "--assume_fixed: no node falls back for the cause '", name, "'",
        hint.empty() ? "; each fix in the report gives its cause" : hint));
  }
  return fixed;
}

}  // namespace kerf::tools
