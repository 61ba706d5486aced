#include "graph/freeze.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/graph.h"
#include "graph/ops/table.h"

namespace kerf::graph {
namespace {

// The Shapes that `node` rests on. Absent if it cannot be copied cheaply.
std::optional<std::vector<NodeId>> ShapesBehind(const Graph& graph,
                                                std::span<const Fate> fates,
                                                NodeId node) {
  constexpr size_t kMostCopied = 32;
  std::vector<NodeId> met = {node}, shapes;
  for (size_t i = 0; i < met.size(); ++i) {
    const NodeId n = met[i];
    if (graph.row(n).Has(ops::kMeasures)) {
      shapes.push_back(n);
      continue;
    }
    if (graph.is_impure(n) || !graph.bodies(n).empty() ||
        fates[n] == Fate::kPinned)
      return std::nullopt;
    for (const ValueId v : graph.reads(n)) {
      if (v == kNoValue || graph.is_constant(v) || graph.producer(v) == kNoNode)
        continue;
      if (std::ranges::count(met, graph.producer(v)) == 0)
        met.push_back(graph.producer(v));
      if (met.size() > kMostCopied) return std::nullopt;
    }
  }
  return shapes;
}

bool IsTargetOf(const Graph& graph, ValueId v, NodeId reader) {
  const std::span<const ValueId> inputs = graph.inputs(reader);
  return graph.op(reader).name == "Reshape" && inputs.size() == 2 &&
         inputs[0] != v;
}

}  // namespace

class Freezer {
 public:
  static std::optional<Graph> Run(const Graph& graph,
                                  std::span<const Fate> fates) {
    std::vector<bool> frozen(graph.num_nodes());
    absl::flat_hash_map<NodeId, std::vector<NodeId>> waits;  // By Reshape.
    for (NodeId n = graph.num_nodes() - 1; n >= 0; --n) {
      if (fates[n] > Fate::kMerged || graph.is_constant_node(n) ||
          graph.row(n).Has(ops::kMeasures) || graph.outputs(n).size() != 1 ||
          graph.outputs(n)[0] == kNoValue) {
        continue;
      }
      const ValueId v = graph.outputs(n)[0];
      const std::span<const NodeId> readers = graph.users(v);
      const auto is_done = [&](NodeId reader) {
        return frozen[reader] ||
               (fates[n] == Fate::kDeleted && graph.op(n).name == "Concat" &&
                IsTargetOf(graph, v, reader));
      };
      if (graph.is_output(v) || readers.empty() ||
          !std::ranges::all_of(readers, is_done))
        continue;
      const std::optional<std::vector<NodeId>> shapes =
          ShapesBehind(graph, fates, n);
      frozen[n] = shapes.has_value();
      for (const NodeId reader : readers) {
        if (shapes && !frozen[reader]) waits[reader] = *shapes;
      }
    }
    if (waits.empty()) return std::nullopt;

    Graph result = graph;
    result.after_ = {};
    for (NodeId n = 0; n < graph.num_nodes(); ++n) {
      std::vector<NodeId>& after = result.after_.items;
      after.insert(after.end(), graph.after(n).begin(), graph.after(n).end());
      if (const auto more = waits.find(n); more != waits.end())
        after.insert(after.end(), more->second.begin(), more->second.end());
      result.after_.EndRow();
      if (!frozen[n]) continue;
      result.nodes_[n].constant = true;
      result.values_[graph.outputs(n)[0]].constant = true;
    }
    return result;
  }
};

std::optional<Graph> Frozen(const Graph& graph, std::span<const Fate> fates) {
  return Freezer::Run(graph, fates);
}

}  // namespace kerf::graph
