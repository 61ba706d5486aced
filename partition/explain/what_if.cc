#include "partition/explain/what_if.h"

#include <algorithm>
#include <iterator>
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
#include "accel/profiles/cause.h"
#include "accel/profiles/profile.pb.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "graph/graph.h"
#include "graph/model.h"
#include "partition/explain/options.h"
#include "partition/explain/planner.h"
#include "partition/explain/verdicts.h"

namespace kerf::partition {

const Planner* WhatIf::Bound() {
  if (const graph::Model* model = examples_.Bound();
      model != nullptr && !bound_) {
    bound_.emplace(model->graph(), planner_.policy(), planner_.options(),
                   examples_);
  }
  return bound_ ? &*bound_ : nullptr;
}

absl::StatusOr<WhatIf::Result> WhatIf::Solve(
    std::span<const accel::Cause> fixed) {
  std::vector<accel::Cause> causes(fixed.begin(), fixed.end());
  const Planner* planner = &planner_;
  if (examples_.IsAskedFor(fixed)) {
    if (const Planner* bound = Bound()) {
      planner = bound;
      // What is still unknown depends on the data, and no flag fixes that.
      if (examples_.cause().subject == "?")
        std::erase(causes, examples_.cause());
    } else {
      for (const std::string& name : examples_.dims())
        causes.push_back({accel::Cause::kDimension, name});
    }
  }
  KERF_ASSIGN_OR_RETURN(Solution solution, planner->Solve(causes));
  return Result{planner, std::move(solution)};
}

absl::StatusOr<std::vector<accel::Cause>> WhatIf::Resolve(
    std::span<const accel::Cause> given) {
  std::vector<accel::Cause> fixed;
  if (given.empty()) return fixed;
  std::set<accel::Cause> known;
  const auto add_those_of = [&](const Planner& planner) {
    for (const Remark& remark : planner.verdicts().remarks) {
      if (!remark.change.empty())
        known.insert({remark.cause, {accel::Cause::kOperator, remark.op}});
    }
  };
  add_those_of(planner_);
  for (const Target& target : planner_.policy().targets()) {
    if (!target.profile) continue;
    for (const accel::LoadFailureRule& rule :
         target.profile->proto().load_failures())
      known.insert(accel::Cause::Parse(rule.cause()));
  }
  for (const std::string& name : examples_.dims()) {
    known.insert({accel::Cause{accel::Cause::kDimension, "*"},
                  accel::Cause{accel::Cause::kDimension, name}});
  }
  for (const accel::Cause& cause : given) {
    if (known.contains(cause)) {
      fixed.push_back(cause);
      continue;
    }
    for (const std::string_view part : absl::StrSplit(cause.ToString(), ',')) {
      fixed.push_back(accel::Cause::Parse(part));
    }
  }
  if (examples_.IsAskedFor(fixed) && Bound() != nullptr) add_those_of(*Bound());
  for (const accel::Cause& cause : fixed) {
    if (known.contains(cause)) continue;
    std::vector<std::string> names;
    std::ranges::transform(known, std::back_inserter(names),
                           &accel::Cause::ToString);
    const std::string hint = DidYouMean(cause.ToString(), names);
    return absl::InvalidArgumentError(absl::StrCat(
        "--assume_fixed: no node falls back for the cause '", cause.ToString(),
        "'", hint.empty() ? "; each fix in the report gives its cause" : hint));
  }
  return fixed;
}

}  // namespace kerf::partition
