#include "graph/thaw.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/table.h"

namespace kerf::graph {

class Thawer {
 public:
  explicit Thawer(const Graph& graph)
      : graph_(graph), runs_(graph.num_values()), lost_(graph.num_values()) {
    for (ValueId v = 0; v < graph.num_values(); ++v)
      runs_[v] = !graph.is_constant(v) || graph.is_overridable(v);
  }

  std::optional<Graph> Run() && {
    for (NodeId n = 0; n < graph_.num_nodes(); ++n) Visit(n);
    return std::move(result_);
  }

 private:
  void Visit(NodeId n) {
    const ops::Row& row = graph_.row(n);
    const bool measures = row.Has(ops::kMeasures);
    const bool thaws = graph_.is_constant_node(n) &&
                       Any(graph_.reads(n), measures ? lost_ : runs_);
    const bool runs =
        thaws || !graph_.is_constant_node(n) || row.Has(ops::kDequantizes);
    if (!runs) return;
    if (thaws) Result().nodes_[n].constant = false;
    const bool loses = !measures && LosesShape(n);
    for (const ValueId v : graph_.outputs(n)) {
      if (v == kNoValue) continue;
      runs_[v] = true;
      if (thaws) Result().values_[v].constant = false;
      lost_[v] = loses && graph_.values_[v].inferred;
      if (lost_[v] && graph_.type(v).is_static())
        Result().values_[v].obscure = true;
    }
  }

  bool LosesShape(NodeId n) const {
    const std::span<const ValueId> inputs = graph_.inputs(n);
    const uint32_t sizing = graph_.row(n).sizing_inputs;
    for (size_t i = 0; i < std::min<size_t>(inputs.size(), 32); ++i) {
      if ((sizing >> i & 1) != 0 && inputs[i] != kNoValue && runs_[inputs[i]])
        return true;
    }
    if (graph_.op(n).name == "Reshape" && inputs.size() == 2 &&
        inputs[1] != kNoValue) {
      const Literal* target = graph_.literal(inputs[1]);
      if (target != nullptr &&
          std::ranges::all_of(target->ints,
                              [](int64_t size) { return size > 0; }))
        return false;
    }
    return Any(inputs, lost_);
  }

  static bool Any(std::span<const ValueId> values,
                  const std::vector<bool>& marked) {
    return std::ranges::any_of(
        values, [&](ValueId v) { return v != kNoValue && marked[v]; });
  }

  Graph& Result() { return result_ ? *result_ : result_.emplace(graph_); }

  const Graph& graph_;
  std::vector<bool> runs_;  // The runtime does not hold the value's elements.
  std::vector<bool> lost_;  // Nor its shape.
  std::optional<Graph> result_;
};

std::optional<Graph> Thawed(const Graph& graph) { return Thawer(graph).Run(); }

}  // namespace kerf::graph
