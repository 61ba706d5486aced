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
#include "graph/type.h"

namespace kerf::graph {

class Thawer {
 public:
  Thawer(const Graph& graph, std::span<const Literal* const> targets)
      : graph_(graph),
        targets_(targets),
        runs_(graph.num_values()),
        lost_(graph.num_values()) {
    for (ValueId v = 0; v < graph.num_values(); ++v)
      runs_[v] = !graph.is_constant(v) || graph.is_overridable(v);
    for (NodeId n = 0; n < graph.num_nodes(); ++n) Visit(n);
  }

  std::vector<uint32_t> lost() && { return std::move(lost_); }

  std::optional<Graph> Apply() const {
    if (thawed_.empty()) return std::nullopt;
    Graph result = graph_;
    for (const NodeId n : thawed_) {
      result.nodes_[n].constant = false;
      for (const ValueId v : graph_.outputs(n)) {
        if (v != kNoValue) result.values_[v].constant = false;
      }
    }
    return result;
  }

 private:
  static constexpr size_t kBits = 32;

  void Visit(NodeId n) {
    const ops::Row& row = graph_.row(n);
    const bool measures = row.Has(ops::kMeasures);
    const auto hides = [&](ValueId v) {
      return v != kNoValue && lost_[v] != 0 && HidesASize(v);
    };
    const auto blocks = [&](ValueId v) {
      return measures ? hides(v) : v != kNoValue && runs_[v];
    };
    if (graph_.is_constant_node(n)) {
      if (std::ranges::any_of(graph_.reads(n), blocks)) {
        thawed_.push_back(n);
      } else if (!row.Has(ops::kDequantizes)) {
        return;
      }
    }
    const bool sized_late = Target(n) == nullptr && IsSizedLate(n);

    const bool inherits =
        Target(n) != nullptr ||
        (!measures && std::ranges::any_of(graph_.inputs(n), hides));
    for (const ValueId v : graph_.outputs(n)) {
      if (v == kNoValue) continue;
      runs_[v] = true;
      const auto& shape = graph_.type(v).shape;
      if (!shape) continue;
      for (size_t i = 0; i < std::min(shape->size(), kBits); ++i) {
        if ((graph_.unstated_dims(v) >> i & 1) == 0) continue;
        const Dim& dim = (*shape)[i];
        if (sized_late ||
            ((inherits || !dim.is_fixed()) && !IsRepeated(n, i, dim)))
          lost_[v] |= 1U << i;
      }
    }
  }

  const Literal* Target(NodeId n) const {
    return targets_.empty() ? nullptr : targets_[n];
  }

  // Whether a lost dimension of `v` is a fixed one.
  bool HidesASize(ValueId v) const {
    const std::vector<Dim>& shape = *graph_.type(v).shape;
    for (size_t i = 0; i < std::min(shape.size(), kBits); ++i) {
      if ((lost_[v] >> i & 1) != 0 && shape[i].is_fixed()) return true;
    }
    return false;
  }

  bool IsSizedLate(NodeId n) const {
    const std::span<const ValueId> inputs = graph_.inputs(n);
    for (size_t i = 0; i < std::min(inputs.size(), kBits); ++i) {
      if ((graph_.row(n).sizing_inputs >> i & 1) != 0 &&
          inputs[i] != kNoValue && runs_[inputs[i]])
        return true;
    }
    return false;
  }

  // Whether the runtime sees `dim`, which is at `axis` of an output, in a shape
  // that `n` reads or is given. A name is lost where it meets an unknown size.
  bool IsRepeated(NodeId n, size_t axis, const Dim& dim) const {
    constexpr size_t kMostInputs = 4;  // Keeps this linear.
    const std::span<const ValueId> inputs = graph_.inputs(n);
    bool seen = false;
    for (size_t at = 0; at < std::min(inputs.size(), kMostInputs); ++at) {
      const ValueId v = inputs[at];
      if (v == kNoValue || !graph_.type(v).shape) continue;
      if ((graph_.row(n).sizing_inputs >> at & 1) != 0) {
        const Literal* given =
            Target(n) != nullptr ? Target(n) : graph_.literal(v);
        if (given == nullptr) continue;
        if (dim.is_fixed()) {
          seen |=
              dim.size == 1 || std::ranges::count(given->ints, dim.size) > 0;
        } else if (graph_.op(n).name == "Reshape") {
          seen &= axis < given->ints.size() && given->ints[axis] == 0;
        }
        continue;
      }
      const std::vector<Dim>& shape = *graph_.type(v).shape;
      for (size_t i = 0; i < std::min(shape.size(), kBits); ++i) {
        if (shape[i] != dim) continue;
        const bool known = (lost_[v] >> i & 1) == 0;
        if (!known && !dim.is_fixed()) return false;
        seen |= known;
      }
    }
    return seen;
  }

  const Graph& graph_;
  const std::span<const Literal* const> targets_;
  std::vector<bool> runs_;  // The runtime does not hold the value's elements.
  std::vector<uint32_t> lost_;
  std::vector<NodeId> thawed_;
};

std::optional<Graph> Thawed(const Graph& graph) {
  return Thawer(graph, {}).Apply();
}

std::vector<uint32_t> LostDims(const Graph& graph,
                               std::span<const Literal* const> targets) {
  return Thawer(graph, targets).lost();
}

}  // namespace kerf::graph
