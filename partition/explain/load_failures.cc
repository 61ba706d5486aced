#include "partition/explain/load_failures.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/str_cat.h"
#include "accel/profiles/cause.h"
#include "accel/profiles/profile.h"
#include "accel/profiles/profile.pb.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "partition/explain/planner.h"
#include "partition/explain/verdicts.h"
#include "partition/explain/view.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::partition {
namespace {

using Rules = std::vector<const accel::LoadFailureRule*>;

class Finder {
 public:
  Finder(const Planner& planner, const Solution& solution, int backend,
         Report& report)
      : planner_(planner),
        solution_(solution),
        backend_(backend),
        profile_(*planner.policy().targets()[backend].profile),
        report_(report) {}

  void AddHazards() {
    const View& view = planner_.views()[backend_];
    for (const accel::Hazard& hazard : profile_.FindHazards(view.graph())) {
      std::vector<NodeId> nodes;
      for (const NodeId n : hazard.nodes) {
        if (view.owner(n) != graph::kNoNode &&
            !view.graph().is_constant_node(n))
          nodes.push_back(view.owner(n));
      }
      if (nodes.empty() || !Happens(*hazard.rule, nodes)) continue;
      std::ranges::sort(nodes);
      for (const NodeId n : nodes) List(n, EntryOf(*hazard.rule));
    }
    const graph::Graph& file = planner_.graph();
    for (NodeId n = 0; file.nesting() > 0 && n < file.num_nodes(); ++n) {
      const PartitionId p = solution_.plan.partition_of[n];
      if (p == kNoPartition || solution_.plan.backend_of[p] != backend_)
        continue;
      for (const graph::Body& body : file.bodies(n)) {
        for (const accel::LoadFailureRule* rule : MetInside(*body.graph))
          List(n, EntryOf(*rule));
      }
    }
  }

  void AddInputless() {
    for (const accel::LoadFailureRule& rule :
         profile_.proto().load_failures()) {
      const std::vector<NodeId> nodes =
          rule.if_no_inputs() ? FirstWithoutInputs() : std::vector<NodeId>();

      for (const NodeId n : nodes) List(n, EntryOf(rule));
    }
  }

  void AddRefusals() {
    absl::flat_hash_map<accel::Cause, LoadFailure*> entries;
    for (NodeId n = 0; n < planner_.graph().num_nodes(); ++n) {
      const std::vector<const Remark*> failures =
          planner_.Failures(solution_, backend_, n);
      // A node that is pinned elsewhere is in another file, once it is split.
      if (failures.empty() || failures[0]->cause.kind == accel::Cause::kPinned)
        continue;
      const Remark& why = *failures[0];
      LoadFailure*& entry = entries[why.cause];
      if (entry == nullptr) {
        entry = &Start(
            why.cause.ToString(),
            absl::StrCat(
                "the back end takes all of a model or nothing, and refuses ",
                why.op, ": ", why.detail),
            why.change);
      }
      List(n, *entry);
    }
  }

 private:
  bool Happens(const accel::LoadFailureRule& rule,
               std::span<const NodeId> nodes) const {
    if (rule.if_refused())
      return !planner_.Failures(solution_, backend_, nodes[0]).empty();
    const Plan& plan = solution_.plan;
    const PartitionId p = plan.partition_of[nodes[0]];
    return p != kNoPartition && plan.backend_of[p] == backend_ &&
           std::ranges::all_of(
               nodes, [&](NodeId n) { return plan.partition_of[n] == p; });
  }

  LoadFailure& Start(std::string_view cause, std::string_view detail,
                     std::string_view advice) {
    LoadFailure& entry = *report_.add_load_failures();
    entry.set_backend(profile_.name());
    entry.set_cause(cause);
    entry.set_detail(detail);
    entry.set_advice(advice);
    entry.set_seen_on(profile_.proto().version());
    return entry;
  }

  LoadFailure& EntryOf(const accel::LoadFailureRule& rule) {
    LoadFailure*& entry = entries_[&rule];
    if (entry != nullptr) return *entry;
    entry = &Start(rule.cause(), rule.detail(), rule.advice());
    if (!rule.seen_on().empty()) entry->set_seen_on(rule.seen_on());
    return *entry;
  }

  // The rules that a body meets, at any depth, if all of it is taken.
  const Rules& MetInside(const graph::Graph& body) {
    const auto [at, added] = bodies_.try_emplace(&body);
    Rules& rules = at->second;
    if (!added || profile_.proto().load_failures().empty()) return rules;
    const auto add = [&](const accel::LoadFailureRule* rule) {
      if (!rule->if_refused() && std::ranges::count(rules, rule) == 0)
        rules.push_back(rule);
    };
    const View view(body, planner_.policy(), backend_, /*top_level=*/false);
    for (const accel::Hazard& hazard : profile_.FindHazards(view.graph()))
      add(hazard.rule);
    for (NodeId n = 0; n < body.num_nodes(); ++n) {
      for (const graph::Body& inner : body.bodies(n))
        std::ranges::for_each(MetInside(*inner.graph), add);
    }
    return rules;
  }

  // The runtime's first partition has every node that needs no earlier one.
  // Returns those if they read only constants, and else none.
  std::vector<NodeId> FirstWithoutInputs() const {
    const graph::Graph& graph = planner_.graph();
    enum Wave : uint8_t { kBefore, kFirst, kLater };
    std::vector<Wave> waves(graph.num_nodes(), kBefore);
    std::vector<NodeId> first;
    for (NodeId n = 0; n < graph.num_nodes(); ++n) {
      for (const NodeId input : planner_.topology().predecessors(n))
        waves[n] = std::max(waves[n], waves[input]);
      if (!planner_.projection().runs(n) || waves[n] == kLater) continue;
      const PartitionId p = solution_.plan.partition_of[n];
      if (p == kNoPartition || solution_.plan.backend_of[p] != backend_) {
        if (waves[n] == kFirst) waves[n] = kLater;
        continue;
      }
      for (const graph::ValueId v : graph.reads(n)) {
        if (v == graph::kNoValue ||
            (graph.is_constant(v) && !graph.is_overridable(v)))
          continue;
        if (graph.producer(v) == graph::kNoNode ||
            waves[graph.producer(v)] == kBefore)
          return {};
      }
      waves[n] = kFirst;
      first.push_back(n);
    }
    return first;
  }

  void List(NodeId n, LoadFailure& entry) {
    if (listed_.insert({&entry, n}).second)
      entry.add_nodes(planner_.graph().node_name(n));
  }

  const Planner& planner_;
  const Solution& solution_;
  const int backend_;
  const accel::Profile& profile_;
  Report& report_;
  absl::flat_hash_map<const accel::LoadFailureRule*, LoadFailure*> entries_;
  absl::node_hash_map<const graph::Graph*, Rules> bodies_;
  absl::flat_hash_set<std::pair<const LoadFailure*, NodeId>> listed_;
};

}  // namespace

void DescribeLoadFailures(const Planner& planner, const Solution& solution,
                          Report& report) {
  for (int b = 0; b < planner.policy().num_backends(); ++b) {
    const auto& profile = planner.policy().targets()[b].profile;
    if (!profile) continue;
    Finder finder(planner, solution, b, report);
    finder.AddHazards();
    finder.AddInputless();
    if (profile->proto().all_or_nothing()) finder.AddRefusals();
  }
}

}  // namespace kerf::partition
