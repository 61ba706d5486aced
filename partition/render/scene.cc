#include "partition/render/scene.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/graph.h"
#include "graph/topology.h"
#include "graph/type.h"
#include "partition/plan.h"
#include "partition/report.pb.h"

namespace kerf::render {
namespace {

using graph::kNoNode;
using graph::NodeId;

constexpr int32_t kNowhere = -1, kUnplaced = INT32_MAX;

// Partition p has slot 2p + 1. Gives each unplaced node an even one: just
// before the first partition that waits for it, or else as early as can be.
void PlaceHostNodes(const graph::Topology& topology,
                    std::vector<int32_t>& slot) {
  for (NodeId n = topology.num_nodes() - 1; n >= 0; --n) {
    if (slot[n] != kUnplaced) continue;
    for (const NodeId user : topology.successors(n)) {
      if (slot[user] == kNowhere || slot[user] == kUnplaced) continue;
      slot[n] = std::min(slot[n], slot[user] - slot[user] % 2);
    }
  }
  for (NodeId n = 0; n < topology.num_nodes(); ++n) {
    if (slot[n] != kUnplaced) continue;
    slot[n] = 0;
    for (const NodeId input : topology.predecessors(n)) {
      slot[n] = std::max(slot[n], slot[input] + slot[input] % 2);
    }
  }
}

}  // namespace

Scene::Scene(const graph::Graph& graph, const partition::Report& report)
    : step_of(graph.num_nodes(), kNoStep), fallback_of(graph.num_nodes()) {
  by_name_.reserve(graph.num_nodes());
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    by_name_.emplace(graph.node_name(n), n);
  }
  PlaceNodes(graph, report);
  FindCuts(graph);
}

NodeId Scene::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? kNoNode : found->second;
}

void Scene::PlaceNodes(const graph::Graph& graph,
                       const partition::Report& report) {
  std::vector<int32_t> slot(graph.num_nodes(), kNowhere);
  std::vector<Step> by_slot(2 * static_cast<size_t>(report.partitions_size()) +
                            1);
  for (int32_t p = 0; p < report.partitions_size(); ++p) {
    const partition::PartitionInfo& info = report.partitions(p);
    Step& step = by_slot[2 * p + 1];
    step.partition = p;
    step.backend =
        static_cast<int>(std::ranges::find(report.backends(), info.backend(),
                                           &partition::BackendInfo::name) -
                         report.backends().begin());
    for (const std::string& name : info.nodes()) {
      if (const NodeId n = Find(name); n != kNoNode) slot[n] = 2 * p + 1;
    }
  }
  for (const partition::Fallback& fallback : report.fallbacks()) {
    if (const NodeId n = Find(fallback.node()); n != kNoNode) {
      fallback_of[n] = &fallback;
      slot[n] = kUnplaced;
    }
  }
  PlaceHostNodes(FullTopology(graph), slot);

  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (slot[n] != kNowhere) by_slot[slot[n]].nodes.push_back(n);
  }
  for (Step& step : by_slot) {
    if (step.nodes.empty()) continue;
    step.title = step.partition == partition::kNoPartition
                     ? "Host"
                     : absl::StrCat("Partition ", step.partition);
    for (const NodeId n : step.nodes) {
      step_of[n] = static_cast<int32_t>(steps.size());
    }
    steps.push_back(std::move(step));
  }
}

void Scene::FindCuts(const graph::Graph& graph) {
  std::vector<int32_t> last_reader(graph.num_values(), kNoStep);
  std::vector<int32_t> last_cut(steps.size(), -1);  // From each step.
  for (int32_t to = 0; to < std::ssize(steps); ++to) {
    for (const NodeId n : steps[to].nodes) {
      for (const graph::ValueId v : graph.reads(n)) {
        if (v == graph::kNoValue || graph.is_constant(v)) continue;
        if (graph.producer(v) == kNoNode) continue;
        const int32_t from = step_of[graph.producer(v)];
        if (from == kNoStep || from == to) continue;
        if (std::exchange(last_reader[v], to) == to) continue;
        if (last_cut[from] < 0 || cuts[last_cut[from]].to != to) {
          last_cut[from] = static_cast<int32_t>(cuts.size());
          cuts.push_back({from, to, {}, {}});
        }
        Crossing& cut = cuts[last_cut[from]];
        cut.values.push_back(v);
        if (const std::optional<int64_t> bytes = graph.type(v).bytes()) {
          cut.bytes.set_known(graph::SaturatingAdd(cut.bytes.known(), *bytes));
        } else {
          cut.bytes.set_unknown_values(cut.bytes.unknown_values() + 1);
        }
      }
    }
  }
}

std::string_view FillColour(int backend) {
  constexpr std::string_view kDevices[] = {"#bcd7ff", "#b4ebd6", "#ddccfa",
                                           "#f9c9e2"};
  return backend == partition::kHost ? "#ffd3a3"
                                     : kDevices[backend % std::size(kDevices)];
}

}  // namespace kerf::render
