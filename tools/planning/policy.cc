#include "tools/planning/policy.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "accel/profiles/catalog.h"
#include "accel/profiles/profile.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "base/text_file.h"
#include "graph/graph.h"
#include "graph/op_traits.h"
#include "graph/walk.h"
#include "partition/plan.h"
#include "re2/re2.h"
#include "tools/planning/request.h"

namespace kerf::tools {
namespace {

using graph::Graph;
using graph::NodeId;

absl::StatusOr<std::unique_ptr<const RE2>> Compile(std::string_view flag,
                                                   std::string_view text) {
  auto pattern = std::make_unique<const RE2>(text, RE2::Quiet);
  if (pattern->ok()) return pattern;
  return absl::InvalidArgumentError(
      absl::StrCat("--", flag, ": '", text,
                   "' is not a valid regular expression (", pattern->error(),
                   "); write it in RE2 syntax, such as 'Conv|Gemm|Reduce.*'"));
}

bool Matches(const RE2& pattern, const graph::Op& op) {
  return RE2::FullMatch(op.name, pattern) ||
         (!op.domain.empty() &&
          (RE2::FullMatch(QualifiedName(op), pattern) ||
           RE2::FullMatch(absl::StrCat(op.domain, ".", op.name), pattern)));
}

}  // namespace

absl::StatusOr<Policy> Policy::Create(const PlanRequest& request,
                                      const Graph& graph) {
  Policy policy;
  KERF_RETURN_IF_ERROR(policy.LoadBackends(request, graph.dialect()));
  KERF_RETURN_IF_ERROR(policy.LoadPatterns("supported", request.supported,
                                           graph, policy.supported_));
  KERF_RETURN_IF_ERROR(policy.LoadPatterns("unsupported", request.unsupported,
                                           graph, policy.unsupported_));
  for (const std::string& pin : request.pins) {
    KERF_RETURN_IF_ERROR(policy.LoadPin(pin, graph));
  }
  if (!request.verdicts_file.empty()) {
    KERF_RETURN_IF_ERROR(policy.LoadRefused(request.verdicts_file, graph));
  }
  return policy;
}

absl::Status Policy::LoadBackends(const PlanRequest& request,
                                  graph::Dialect dialect) {
  if (!request.names_a_device()) {
    std::vector<std::string> names;
    for (const accel::ShippedProfile& shipped : accel::ShippedProfiles()) {
      if (shipped.dialect == dialect) names.push_back(shipped.name);
    }
    return absl::InvalidArgumentError(
        absl::StrCat("say what the device takes, with --backend (",
                     absl::StrJoin(names, ", "),
                     " or a file), --supported or --unsupported"));
  }
  if (request.backends.size() > partition::kMaxBackends) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--backend: the limit is ", partition::kMaxBackends, " back ends"));
  }
  for (const std::string& name : request.backends) {
    KERF_ASSIGN_OR_RETURN(accel::Profile profile,
                          accel::LoadProfile(name, dialect));
    if (profile.name() == "host" ||
        std::ranges::count(loaded_, profile.name(), &accel::Profile::name) >
            0) {
      return absl::InvalidArgumentError(
          absl::StrCat("--backend: the name '", profile.name(),
                       "' is taken; list each back end once, and give each "
                       "profile its own name"));
    }
    loaded_.push_back(std::move(profile));
  }
  for (const accel::Profile& profile : loaded_) profiles_.push_back(&profile);
  if (profiles_.empty()) profiles_.push_back(nullptr);
  return absl::OkStatus();
}

absl::Status Policy::LoadPatterns(std::string_view flag,
                                  const std::vector<std::string>& texts,
                                  const Graph& graph, Patterns& patterns) {
  for (const std::string& text : texts) {
    KERF_ASSIGN_OR_RETURN(patterns.emplace_back(), Compile(flag, text));
    bool matched = text.empty();
    std::vector<std::string> names;
    for (const Graph* part : graph::AllGraphs(graph)) {
      for (graph::OpId op = 0; op < part->num_ops() && !matched; ++op) {
        matched = Matches(*patterns.back(), part->op_by_id(op));
        names.push_back(part->op_by_id(op).name);
      }
    }
    if (matched) continue;
    warnings_.push_back(absl::StrCat(
        "--", flag, "=", text, " matches the whole name of no operator here",
        absl::StrContains(text, ',') ? "; join several with '|'"
                                     : DidYouMean(text, names)));
  }
  return absl::OkStatus();
}

absl::Status Policy::LoadPin(std::string_view text, const Graph& graph) {
  const auto error = [&](const auto&... parts) {
    return absl::InvalidArgumentError(
        absl::StrCat("--pin=", text, ": ", parts...));
  };
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) {
    return error("expected RE=BACKEND, such as '/head/.*=host'");
  }
  std::vector<std::string> places = {"host"};
  for (int b = 0; b < num_backends(); ++b) places.emplace_back(name(b));
  const auto place = std::ranges::find(places, text.substr(equals + 1));
  if (place == places.end()) {
    return error("the place must be one of ", absl::StrJoin(places, ", "),
                 DidYouMean(text.substr(equals + 1), places));
  }
  pinned_to_.push_back(static_cast<partition::Backend>(place - places.begin() +
                                                       partition::kHost));
  KERF_ASSIGN_OR_RETURN(pins_.emplace_back(),
                        Compile("pin", text.substr(0, equals)));
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (RE2::FullMatch(graph.node_name(n), *pins_.back()))
      return absl::OkStatus();
  }
  return error(
      "it matches the whole name of no node; `kerf graph --to=text` shows "
      "them");
}

absl::Status Policy::LoadRefused(const std::string& path, const Graph& graph) {
  KERF_ASSIGN_OR_RETURN(const std::string text,
                        ReadTextFile(path, graph::kMaxModelBytes));
  absl::flat_hash_set<std::string_view> known;
  for (NodeId n = 0; n < graph.num_nodes(); ++n)
    known.insert(graph.node_name(n));
  int line = 0;
  for (std::string_view name : absl::StrSplit(text, '\n')) {
    ++line;
    if (!known.contains(name)) name = absl::StripAsciiWhitespace(name);
    if (name.empty()) continue;
    if (!known.contains(name)) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, ":", line, ": the model has no node named '", name, "'"));
    }
    refused_.emplace(name);
  }
  if (refused_.empty()) {
    warnings_.push_back(absl::StrCat("the --verdicts file ", FileName(path),
                                     " names no node, so it refuses nothing"));
  }
  return absl::OkStatus();
}

std::string_view Policy::name(int backend) const {
  if (profiles_[backend] == nullptr) return "device";
  return profiles_[backend]->name();
}

Policy::Override Policy::OverrideFor(const graph::Op& op) const {
  const auto matches = [&](const auto& pattern) {
    return Matches(*pattern, op);
  };
  if (std::ranges::any_of(unsupported_, matches)) return Override::kUnsupported;
  if (std::ranges::any_of(supported_, matches)) return Override::kSupported;
  return Override::kNone;
}

std::optional<partition::Backend> Policy::PinFor(std::string_view node) const {
  for (size_t i = pins_.size(); i-- > 0;) {
    if (RE2::FullMatch(node, *pins_[i])) return pinned_to_[i];
  }
  return std::nullopt;
}

}  // namespace kerf::tools
