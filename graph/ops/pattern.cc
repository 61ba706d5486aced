#include "graph/ops/pattern.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/suggest.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/walk.h"
#include "re2/re2.h"

namespace kerf::graph {

absl::StatusOr<OpPattern> OpPattern::Compile(std::string_view flag,
                                             std::string_view text) {
  OpPattern result;
  result.flag_ = flag;
  result.pattern_ = std::make_shared<const RE2>(text, RE2::Quiet);
  if (result.pattern_->ok()) return result;
  return absl::InvalidArgumentError(absl::StrCat(
      "--", flag, ": '", text, "' is not a valid regular expression (",
      result.pattern_->error(),
      "); write it in RE2 syntax, such as 'Conv|Gemm|Reduce.*'"));
}

bool OpPattern::Matches(const Op& op) const {
  return RE2::FullMatch(op.name, *pattern_) ||
         (!op.domain.empty() &&
          (RE2::FullMatch(QualifiedName(op), *pattern_) ||
           RE2::FullMatch(absl::StrCat(op.domain, ".", op.name), *pattern_)));
}

std::optional<std::string> OpPattern::CheckUseIn(const Graph& graph) const {
  const std::string& text = pattern_->pattern();
  if (text.empty()) return std::nullopt;
  std::vector<std::string> names;
  std::string partly;
  for (const Graph* part : AllGraphs(graph)) {
    for (OpId id = 0; id < part->num_ops(); ++id) {
      const Op& op = part->op_by_id(id);
      if (Matches(op)) return std::nullopt;
      names.push_back(op.name);
      if (partly.empty() && RE2::PartialMatch(QualifiedName(op), *pattern_)) {
        partly = absl::StrCat("; did you mean '", QualifiedName(op), "'?");
      }
    }
  }
  return absl::StrCat("--", flag_, "=", text,
                      " matches the whole name of no operator here",
                      absl::StrContains(text, ',') ? "; join several with '|'"
                      : partly.empty()             ? DidYouMean(text, names)
                                                   : partly);
}

}  // namespace kerf::graph
