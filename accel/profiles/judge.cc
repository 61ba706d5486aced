#include "accel/profiles/judge.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "accel/profiles/evaluate.h"
#include "accel/profiles/explain.h"
#include "accel/profiles/rule.h"
#include "accel/profiles/verdict.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/ops/table.h"

namespace kerf::accel {
namespace {

constexpr uint32_t kDTypeUnknown = 1;
constexpr uint32_t kShapeUnknown = 2;
constexpr uint32_t kOpsetUnknown = 4;

// A loose dimension comes early because it causes other failures: it keeps
// shape inputs from being constants.
int Precedence(const Failure& failure) {
  const Cause::Kind kind = failure.cause.kind;
  if (kind == Cause::kOpset) return -2;
  if (kind == Cause::kDimension) return -1;
  return kind == Cause::kShape ? Cause::kRank : std::min(kind, Cause::kInput);
}

}  // namespace

bool NodeJudge::Holds(std::span<const Test> conditions) const {
  Tested doubt;
  return AllHold(conditions, doubt) == Truth::kTrue;
}

void NodeJudge::Apply(const RuleSet& rules) {
  const size_t before = verdict_.failures.size();
  if (rules.opsets) Apply(*rules.opsets, rules.profile_wide);
  for (const Rule& rule : rules.rules) Apply(rule, rules.profile_wide);
  for (size_t i = before; !rules.advice.empty() && i < verdict_.failures.size();
       ++i)
    verdict_.failures[i].change = rules.advice;
  for (const RuleSet::Caveat& caveat : rules.caveats) {
    Tested doubt;
    if (AllHold(caveat.conditions, doubt) != Truth::kFalse) {
      verdict_.caveats.push_back(caveat.text);
    }
  }
}

Verdict NodeJudge::Finish() && {
  if (verdict_.failures.size() > 1) {
    std::ranges::stable_sort(verdict_.failures, {}, Precedence);
  }
  return std::move(verdict_);
}

Truth NodeJudge::AllHold(std::span<const Test> conditions,
                         Tested& doubt) const {
  for (const Test& test : conditions) {
    const Evaluation outcome = Evaluate(test, graph_, node_);
    if (outcome.truth == Truth::kFalse || outcome.truth == Truth::kVacuous) {
      return Truth::kFalse;
    }
    if (outcome.truth == Truth::kUnknown) doubt = {&test, outcome};
  }
  return doubt.test == nullptr ? Truth::kTrue : Truth::kUnknown;
}

void NodeJudge::Apply(const Rule& rule, bool profile_wide) {
  Tested doubt;
  if (AllHold(rule.conditions, doubt) == Truth::kFalse) return;
  Tested breach;
  for (const Test& test : rule.alternatives) {
    const Evaluation outcome = Evaluate(test, graph_, node_);
    if (outcome.truth <= Truth::kTrue) return;
    Tested& finding = outcome.truth == Truth::kFalse ? breach : doubt;
    if (finding.test == nullptr) finding = {&test, outcome};
  }
  doubt.test != nullptr ? Doubt(rule, doubt) : Fail(rule, breach, profile_wide);
}

void NodeJudge::Apply(OpsetRange opsets, bool profile_wide) {
  const graph::Op& op = graph_.op(node_);
  if (profile_wide && !op.domain.empty()) return;
  const int64_t opset = graph_.opset(op.domain);
  if (opset == 0) {
    if (!IsFirstDoubt(kOpsetUnknown)) return;
    verdict_.caveats.push_back(
        absl::StrCat("the model's opset is unknown; needs ", Describe(opsets)));
    return;
  }
  const int64_t nearest = std::clamp(opset, opsets.first, opsets.last);
  if (nearest == opset) return;
  const std::optional<bool> same =
      ops::SameRevision(QualifiedName(op), opset, nearest);
  if (!same) {
    verdict_.caveats.push_back(
        absl::StrCat("opset ", opset, " is newer than Kerf knows; needs the ",
                     "operator as it is in opset ", nearest));
  } else if (!*same) {
    Add(ExplainOpset(op, opset, Describe(opsets), nearest, profile_wide));
  }
}

void NodeJudge::Fail(const Rule& rule, const Tested& breach,
                     bool profile_wide) {
  for (Failure& failure : ExplainBreach(graph_, node_, rule, *breach.test,
                                        breach.outcome, profile_wide)) {
    Add(std::move(failure));
  }
}

void NodeJudge::Doubt(const Rule& rule, const Tested& doubt) {
  // One unknown shape would otherwise raise a caveat for every rule on shapes.
  uint32_t kind = kShapeUnknown;
  switch (doubt.test->subject) {
    case Test::Subject::kDType:
    case Test::Subject::kStored:
      kind = kDTypeUnknown;
      break;
    case Test::Subject::kOpset:
      kind = kOpsetUnknown;
      break;
    case Test::Subject::kValue:
    case Test::Subject::kScale:
    case Test::Subject::kZeroPoint:
    case Test::Subject::kAttribute:
      kind = 0;
      break;
    default:
      break;
  }
  if (!IsFirstDoubt(kind)) return;
  verdict_.caveats.push_back(ExplainDoubt(rule, *doubt.test, doubt.outcome));
}

bool NodeJudge::IsFirstDoubt(uint32_t kind) {
  return (std::exchange(doubted_, doubted_ | kind) & kind) == 0;
}

void NodeJudge::Add(Failure failure) {
  if (std::ranges::find(verdict_.failures, failure.cause, &Failure::cause) ==
      verdict_.failures.end()) {
    verdict_.failures.push_back(std::move(failure));
  }
}

}  // namespace kerf::accel
