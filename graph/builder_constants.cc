// The part of GraphBuilder that decides what is constant, across nested graphs.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "graph/builder.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::graph {
namespace {

// An axis attribute, counted from the back if negative, within [0, rank].
int64_t Axis(const Attribute* attribute, int64_t rank, int64_t otherwise) {
  const int64_t* axis =
      attribute == nullptr ? nullptr : std::get_if<int64_t>(&attribute->value);
  if (axis == nullptr) return otherwise;
  return std::clamp<int64_t>(*axis < 0 ? *axis + rank : *axis, 0, rank);
}

}  // namespace

// The graph that defines `value` so far, and its id there; else this one's.
std::pair<const Graph*, ValueId> GraphBuilder::Resolve(ValueId value) const {
  if (graph_.kind(value) == ValueKind::kUndefined) {
    for (const GraphBuilder* outer = parent_; outer != nullptr;
         outer = outer->parent_) {
      const ValueId found = outer->Find(graph_.value_name(value));
      if (found != kNoValue &&
          outer->graph_.kind(found) != ValueKind::kUndefined) {
        return {&outer->graph_, found};
      }
    }
  }
  return {&graph_, value};
}

// If `node` only measures fixed dimensions, gives its output their value.
bool GraphBuilder::FoldShape(NodeId node) {
  if (!graph_.row(node).Has(ops::kGivesSizes | ops::kGivesCount)) return false;
  const bool is_shape = graph_.op(node).name == "Shape";
  const bool is_size = graph_.row(node).Has(ops::kGivesCount);
  const auto inputs = graph_.inputs(node), outputs = graph_.outputs(node);
  if (inputs.empty() || inputs[0] == kNoValue || outputs.size() != 1 ||
      outputs[0] == kNoValue) {
    return false;
  }
  const auto [owner, input] = Resolve(inputs[0]);
  const Type& type = owner->type(input);
  if (type.kind != Type::Kind::kTensor || !type.shape) return false;

  Literal result;
  if (is_size) {
    const std::optional<int64_t> count = type.elements();
    if (!count) return false;
    result.ints = {*count};
  } else {
    const int64_t rank = std::ssize(*type.shape);
    const int64_t start =
        is_shape ? Axis(graph_.FindAttribute(node, "start"), rank, 0)
                 : Axis(graph_.FindAttribute(node, "dim"), rank, rank);
    if (!is_shape && start == rank) return false;
    const int64_t end =
        is_shape ? Axis(graph_.FindAttribute(node, "end"), rank, rank)
                 : start + 1;
    for (int64_t i = start; i < end; ++i) {
      if (!(*type.shape)[i].is_fixed()) return false;
      result.ints.push_back((*type.shape)[i].size);
    }
  }
  SetLiteral(outputs[0], std::move(result));
  return true;
}

// A node that is `ordered` has an ordering edge, which a copy would not keep.
void GraphBuilder::DecideConstant(NodeId node, bool ordered) {
  Graph::Node& entry = graph_.nodes_[node];
  const NodeSpec::Purity purity = purity_[entry.source_index];
  entry.impure = purity == NodeSpec::Purity::kImpure ||
                 (purity == NodeSpec::Purity::kByOperator &&
                  !IsPureByDefault(graph_, node));
  const auto is_constant = [&](ValueId value) {
    if (value == kNoValue) return true;
    const auto [owner, id] = Resolve(value);
    return owner->is_constant(id);
  };
  entry.constant =
      !entry.impure && !ordered &&
      (FoldShape(node) || std::ranges::all_of(graph_.reads(node), is_constant));
  for (const ValueId output : graph_.outputs(node)) {
    if (output != kNoValue) graph_.values_[output].constant = entry.constant;
  }
}

void GraphBuilder::Capture(ValueId value) {
  const auto [owner, id] = Resolve(value);
  graph_.values_[value].kind = ValueKind::kCaptured;
  if (owner == &graph_) return;
  graph_.values_[value].constant = owner->is_constant(id);
  if (graph_.values_[value].type == 0) SetType(value, owner->type(id));
  if (const Literal* literal = owner->literal(id)) SetLiteral(value, *literal);
}

void GraphBuilder::SettleConstants() {
  std::vector<bool> waited_for(graph_.nodes_.size());
  for (const NodeId before : graph_.after_.items) waited_for[before] = true;
  const auto drop_unless_constant = [&](ValueId value) {
    if (value != kNoValue && !graph_.is_constant(value)) {
      graph_.values_[value].literal = -1;
    }
  };
  std::ranges::for_each(graph_.inputs_, drop_unless_constant);
  for (NodeId n = 0; n < graph_.num_nodes(); ++n) {
    std::ranges::for_each(graph_.reads(n), drop_unless_constant);
    DecideConstant(n, waited_for[n] || !graph_.after(n).empty());
    std::ranges::for_each(graph_.outputs(n), drop_unless_constant);
    graph_.pure_ &= !graph_.is_impure(n);
  }
}

}  // namespace kerf::graph
