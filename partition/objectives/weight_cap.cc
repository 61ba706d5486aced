#include "partition/objectives/weight_cap.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "graph/topology.h"
#include "partition/contraction.h"
#include "partition/labels.h"
#include "partition/min_nodes.h"
#include "partition/objectives/units.h"
#include "partition/objectives/values.h"
#include "partition/plan.h"

namespace kerf::partition {
namespace {

// For each unit, the bytes that a cut just before it would add to the outputs
// of its partition.
std::vector<double> BytesAcross(const Contraction& units, const Values& values,
                                const Assignment& assignment,
                                const graph::Rows<NodeId>& members) {
  const std::vector<PartitionId>& partition_of = assignment.partition_of;
  std::vector<double> across(partition_of.size());
  for (int32_t v = 0; v < values.size(); ++v) {
    const Values::Value& value = values.all[v];
    if (value.producer == graph::kNoNode || value.is_output) continue;
    const NodeId first = units.unit_of(value.producer);
    NodeId last = first;
    bool leaves = false;
    for (const NodeId reader : values.readers[v]) {
      last = std::max(last, units.unit_of(reader));
      leaves |= partition_of[units.unit_of(reader)] != partition_of[first];
    }
    if (leaves) continue;
    across[first] += static_cast<double>(value.bytes);
    across[last] -= static_cast<double>(value.bytes);
  }
  for (PartitionId p = 0; p < members.size(); ++p) {
    double live = 0;
    for (const NodeId unit : members[p]) {
      const double change = across[unit];
      across[unit] = live;
      live += change;
    }
  }
  return across;
}

struct Score {
  int64_t lost = 0;
  int64_t runs = 0;
  double bytes = 0;
  std::partial_ordering operator<=>(const Score&) const = default;
};

constexpr int32_t kLost = -1;

// Entry i says where the last run starts in the best way to cut order[0..i], or
// kLost if that sends order[i] to the host. `window` starts and ends empty.
std::vector<int32_t> BestRuns(std::span<const NodeId> order,
                              std::span<const int32_t> compute,
                              std::span<const double> across, int64_t min_nodes,
                              Loads& window) {
  const auto size = static_cast<int32_t>(order.size());
  std::vector<Score> best(size + 1);  // Of each prefix, with the cut after it.
  std::vector<int64_t> computed(size + 1);
  std::vector<int32_t> start(size, kLost);
  std::deque<int32_t> starts;  // Those allowed, with ascending scores.
  int32_t lowest = 0, next = 0;
  for (int32_t i = 0; i < size; ++i) {
    computed[i + 1] = computed[i] + compute[order[i]];
    window.Add(0, order[i]);
    while (!window.Fits(0)) window.Remove(0, order[lowest++]);
    for (; next <= i && computed[i + 1] - computed[next] >= min_nodes; ++next) {
      while (!starts.empty() && best[next] <= best[starts.back()]) {
        starts.pop_back();
      }
      starts.push_back(next);
    }
    while (!starts.empty() && starts.front() < lowest) starts.pop_front();

    Score& score = best[i + 1];
    score = best[i];
    score.lost += std::max(1, compute[order[i]]);
    if (!starts.empty()) {
      Score run = best[starts.front()];
      ++run.runs;
      if (run < score) {
        score = run;
        start[i] = starts.front();
      }
    }
    if (i + 1 < size) score.bytes += across[order[i + 1]];
  }
  while (lowest < size) window.Remove(0, order[lowest++]);
  return start;
}

bool FitTogether(std::span<const NodeId> units, Loads& window) {
  for (const NodeId unit : units) window.Add(0, unit);
  const bool fit = window.Fits(0);
  for (const NodeId unit : units) window.Remove(0, unit);
  return fit;
}

}  // namespace

Loads::Loads(const WeightCap& cap, const Contraction& units,
             PartitionId num_partitions)
    : cap_(cap), load_(num_partitions) {
  std::vector<NodeId> unit_of(cap.of_node.size());
  for (NodeId n = 0; n < cap.of_node.size(); ++n) unit_of[n] = units.unit_of(n);
  members_ = RowsByLabel(unit_of, units.topology().num_nodes());
}

void Loads::Change(PartitionId p, NodeId unit, int step) {
  for (const NodeId n : members_[unit]) {
    for (const int32_t weight : cap_.of_node[n]) {
      const uint64_t key = static_cast<uint64_t>(p) << 32 | weight;
      int32_t& readers = readers_[key];
      if (readers == 0) load_[p] += cap_.bytes[weight];
      readers += step;
      if (readers != 0) continue;
      load_[p] -= cap_.bytes[weight];
      readers_.erase(key);
    }
  }
}

std::vector<NodeId> TooHeavy(const graph::Topology& topology,
                             const Problem& problem, const WeightCap& cap) {
  const Contraction units(topology, problem);
  Loads window(cap, units, 1);
  std::vector<uint8_t> heavy(units.topology().num_nodes());
  for (NodeId unit = 0; unit < units.topology().num_nodes(); ++unit) {
    heavy[unit] =
        units.backend()[unit] != kHost && !FitTogether({&unit, 1}, window);
  }
  std::vector<NodeId> nodes;
  for (NodeId n = 0; n < topology.num_nodes(); ++n) {
    if (heavy[units.unit_of(n)]) nodes.push_back(n);
  }
  return nodes;
}

Assignment ApplyCap(const graph::Topology& topology, const Problem& problem,
                    const Values& values, const WeightCap& cap,
                    const Assignment& assignment) {
  const Contraction units = UnitsOf(topology, problem, assignment);
  Assignment result = Contract(units, assignment);
  const graph::Rows<NodeId> members =
      RowsByLabel(result.partition_of, result.num_partitions());
  const std::vector<double> across =
      BytesAcross(units, values, result, members);
  Loads window(cap, units, 1);
  for (PartitionId p = 0; p < members.size(); ++p) {
    const std::span<const NodeId> order = members[p];
    if (FitTogether(order, window)) continue;
    const std::vector<int32_t> start =
        BestRuns(order, units.compute(), across, problem.min_nodes, window);
    for (auto i = static_cast<int32_t>(order.size()) - 1; i >= 0;) {
      if (start[i] == kLost) {
        result.partition_of[order[i--]] = kNoPartition;
        continue;
      }
      for (const int32_t first = start[i]; i >= first; --i) {
        result.partition_of[order[i]] = result.num_partitions();
      }
      result.backend_of.push_back(assignment.backend_of[p]);
    }
  }
  RemoveEmpty(result);
  if (problem.connected) {
    SplitIntoConnected(units.topology(), result);
    DropSmall(units.compute(), problem.min_nodes, result);
  }
  return units.Expand(std::move(result));
}

}  // namespace kerf::partition
