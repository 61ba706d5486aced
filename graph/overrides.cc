#include "graph/overrides.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "base/text.h"
#include "graph/dim_expression.h"
#include "graph/type.h"

namespace kerf::graph {
namespace {

std::string ListDims(std::span<const std::string> names) {
  constexpr size_t kShown = 8;
  if (names.empty()) return "; it has none, so use --shape='INPUT=DTYPE[DIMS]'";
  std::vector<std::string_view> shown;
  for (const std::string& name : names) {
    if (shown.size() == kShown) break;
    if (std::ranges::find(shown, name) == shown.end()) shown.push_back(name);
  }
  return absl::StrCat("; it has ", absl::StrJoin(shown, ", "));
}

}  // namespace

absl::Status Overrides::AddDims(std::string_view text) {
  std::string name;  // A name may itself hold commas, as "Max(a, b)" does.
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    const size_t equals = part.rfind('=');
    absl::StrAppend(&name, name.empty() ? "" : ",", part.substr(0, equals));
    if (equals == std::string_view::npos) continue;
    int64_t size = 0;
    absl::StripAsciiWhitespace(&name);
    if (name.empty() || !absl::SimpleAtoi(part.substr(equals + 1), &size) ||
        size < 0) {
      return absl::InvalidArgumentError(
          "expected NAME=N, where N is a whole number, 0 or more");
    }
    if (const auto [at, added] = dims.emplace(name, size); at->second != size) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, " is already set to ", at->second));
    }
    name.clear();
  }
  if (name.empty() && !text.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("expected NAME=N, such as batch=1");
}

absl::Status Overrides::AddType(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == 0 || equals == std::string_view::npos ||
      text.find_first_of("0123456789", equals) == equals + 1) {
    return absl::InvalidArgumentError(
        "expected VALUE=DTYPE[DIMS], such as x=float32[1,3,224,224]");
  }
  KERF_ASSIGN_OR_RETURN(types[std::string(text.substr(0, equals))],
                        ParseType(text.substr(equals + 1)));
  return absl::OkStatus();
}

std::optional<int64_t> Overrides::SizeOf(std::string_view dim_name) const {
  if (dims.empty()) return std::nullopt;
  return DimExpression(dim_name).Evaluate([&](std::string_view name) {
    const auto found = dims.find(AsName(name));
    return found == dims.end() ? std::nullopt : std::optional(found->second);
  });
}

absl::Status Overrides::CheckNames(
    std::span<const std::string> dim_names,
    std::span<const std::string> value_names) const {
  std::set<std::string_view> introduced;  // By a --shape.
  for (const auto& [name, type] : types) {
    if (std::ranges::find(value_names, name) == value_names.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--shape: the model has no value named '", name, "'",
          absl::StrContains(name, "],") ? "; repeat --shape for each value"
                                        : DidYouMean(name, value_names)));
    }
    if (!type.shape) continue;
    for (const Dim& dim : *type.shape) introduced.insert(dim.name);
  }
  for (const auto& [name, size] : dims) {
    if (introduced.contains(name) ||
        std::ranges::find(dim_names, name) != dim_names.end()) {
      continue;
    }
    const std::string hint = DidYouMean(name, dim_names);
    return absl::InvalidArgumentError(
        absl::StrCat("--dim: the model has no dimension named '", name, "'",
                     hint.empty() ? ListDims(dim_names) : hint));
  }
  return absl::OkStatus();
}

}  // namespace kerf::graph
