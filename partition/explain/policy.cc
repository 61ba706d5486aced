#include "partition/explain/policy.h"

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
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/profiles/catalog.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "graph/graph.h"
#include "graph/ops/pattern.h"
#include "partition/explain/options.h"
#include "partition/plan.h"
#include "re2/re2.h"

namespace kerf::partition {

absl::StatusOr<Policy> Policy::Create(const graph::Graph& graph,
                                      std::vector<Target> targets,
                                      const ExplainOptions& options) {
  if (targets.empty() && options.supported.empty() &&
      options.unsupported.empty() && !options.refused_nodes) {
    return absl::InvalidArgumentError(
        absl::StrCat("say what the device takes, with --backend (",
                     absl::StrJoin(accel::ShippedNames(graph.dialect()), ", "),
                     " or a file), --supported or --unsupported"));
  }
  if (options.objective != Objective::kLatency &&
      (options.node_times != nullptr || !options.figures.empty())) {
    return absl::InvalidArgumentError(
        absl::StrCat(options.figures.empty() ? "--node_times" : "--figure",
                     " has no effect without --objective=latency"));
  }
  Policy policy;
  KERF_RETURN_IF_ERROR(policy.SetTargets(std::move(targets), graph.dialect()));
  KERF_RETURN_IF_ERROR(policy.AddPatterns("supported", options.supported, graph,
                                          policy.supported_));
  KERF_RETURN_IF_ERROR(policy.AddPatterns("unsupported", options.unsupported,
                                          graph, policy.unsupported_));
  for (const Pin& pin : options.pins)
    KERF_RETURN_IF_ERROR(policy.AddPin(pin, graph));
  if (options.refused_nodes)
    KERF_RETURN_IF_ERROR(policy.SetRefused(*options.refused_nodes, graph));
  return policy;
}

absl::Status Policy::SetTargets(std::vector<Target> targets,
                                graph::Dialect dialect) {
  if (targets.size() > kMaxBackends) {
    return absl::InvalidArgumentError(
        absl::StrCat("--backend: the limit is ", kMaxBackends, " back ends"));
  }
  const std::vector<std::string> shipped = accel::ShippedNames(dialect);
  for (const Target& target : targets) {
    if (target.name == "host" ||
        std::ranges::count(targets, target.name, &Target::name) > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("--backend: the name '", target.name,
                       "' is taken; list each back end once, and give each "
                       "profile its own name"));
    }
    if (target.profile && target.profile->dialect() != dialect) {
      return absl::InvalidArgumentError(
          absl::StrCat("the profile '", target.name, "' is not for ",
                       DialectName(dialect), " models"));
    }
    if (target.profile && std::ranges::count(shipped, target.name) == 0) {
      for (std::string& warning : target.profile->Misspellings())
        warnings_.push_back(std::move(warning));
    }
  }
  targets_ = std::move(targets);
  if (targets_.empty()) targets_.emplace_back("device", nullptr);
  return absl::OkStatus();
}

absl::Status Policy::AddPatterns(std::string_view flag,
                                 const std::vector<std::string>& texts,
                                 const graph::Graph& graph,
                                 Patterns& patterns) {
  for (const std::string& text : texts) {
    KERF_ASSIGN_OR_RETURN(graph::OpPattern pattern,
                          graph::OpPattern::Compile(flag, text));
    if (const auto warning = pattern.CheckUseIn(graph))
      warnings_.push_back(*warning);
    patterns.push_back(std::move(pattern));
  }
  return absl::OkStatus();
}

absl::Status Policy::AddPin(const Pin& pin, const graph::Graph& graph) {
  const auto error = [&](const auto&... parts) {
    return absl::InvalidArgumentError(
        absl::StrCat("--pin=", pin.nodes, "=", pin.target, ": ", parts...));
  };
  std::vector<std::string> places = {"host"};
  for (const Target& target : targets_) places.push_back(target.name);
  const auto place = std::ranges::find(places, pin.target);
  if (place == places.end()) {
    return error("the place must be one of ", absl::StrJoin(places, ", "),
                 DidYouMean(pin.target, places));
  }
  pinned_to_.push_back(static_cast<Backend>(place - places.begin() + kHost));
  const RE2& nodes =
      *pins_.emplace_back(std::make_unique<const RE2>(pin.nodes, RE2::Quiet));
  if (!nodes.ok())
    return error("it is not a valid regular expression (", nodes.error(), ")");
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (RE2::FullMatch(graph.node_name(n), nodes)) return absl::OkStatus();
  }
  return error(
      "it matches the whole name of no node; `kerf graph --to=text` shows "
      "them");
}

absl::Status Policy::SetRefused(const std::vector<std::string>& nodes,
                                const graph::Graph& graph) {
  if (nodes.empty())
    warnings_.emplace_back("--verdicts names no node, so it refuses nothing");
  refused_.insert(nodes.begin(), nodes.end());
  absl::flat_hash_set<std::string_view> unmet(nodes.begin(), nodes.end());
  for (NodeId n = 0; n < graph.num_nodes(); ++n)
    unmet.erase(graph.node_name(n));
  if (unmet.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the model has no node named '", std::ranges::min(unmet), "'"));
}

std::vector<Policy::Override> Policy::Overrides(
    const graph::Graph& graph) const {
  std::vector<Override> overrides(graph.num_ops(), Override::kNone);
  for (graph::OpId op = 0; op < graph.num_ops(); ++op) {
    const auto matches = [&](const auto& pattern) {
      return pattern.Matches(graph.op_by_id(op));
    };
    if (std::ranges::any_of(supported_, matches))
      overrides[op] = Override::kSupported;
    if (std::ranges::any_of(unsupported_, matches))
      overrides[op] = Override::kUnsupported;
  }
  return overrides;
}

std::optional<Backend> Policy::PinFor(std::string_view node) const {
  for (size_t i = pins_.size(); i-- > 0;) {
    if (RE2::FullMatch(node, *pins_[i])) return pinned_to_[i];
  }
  return std::nullopt;
}

}  // namespace kerf::partition
