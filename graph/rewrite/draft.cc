#include "graph/rewrite/draft.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/rewrite/rewritten.h"
#include "graph/thaw.h"
#include "graph/type.h"

namespace kerf::rewrite {

namespace {

// ONNX Runtime shares constants of up to this many elements.
constexpr size_t kMostShared = 8;

}  // namespace

Draft::Draft(const graph::Graph& graph, std::vector<bool> kept)
    : graph_(graph),
      kept_(std::move(kept)),
      slots_(graph.num_nodes()),
      values_(graph.num_values()) {
  const auto stays = [&](NodeId n) {
    return !graph.is_constant_node(n) || graph.row(n).Has(ops::kDequantizes);
  };
  // Equal types are one object in a Graph.
  absl::flat_hash_map<std::tuple<const graph::Type*, absl::Span<const int64_t>,
                                 absl::Span<const double>>,
                      ValueId>
      equal;
  std::vector<ValueId> shared(graph.num_values());

  for (ValueId v = 0; v < graph.num_values(); ++v) {
    const NodeId maker = graph.producer(v);
    Value& value = values_[v];
    value.type = &graph.type(v);
    value.output = graph.is_output(v);
    value.weight = graph.is_constant(v) && !graph.is_overridable(v) &&
                   (maker == kNoNode || !stays(maker));
    value.literal = value.weight ? graph.literal(v) : nullptr;
    shared[v] = v;
    if (const graph::Literal* is = value.literal;
        is != nullptr && is->ints.size() + is->floats.size() <= kMostShared) {
      shared[v] = equal.try_emplace({value.type, is->ints, is->floats}, v)
                      .first->second;
    }
  }
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    Slot& slot = slots_[n];
    slot.gone = !stays(n);
    if (slot.gone) continue;
    const bool is_call =
        std::ranges::any_of(graph.bodies(n), &graph::Body::is_function);
    if ((graph.op(n).domain.empty() ||
         graph.row(n).Has(ops::kQuantizes | ops::kDequantizes)) &&
        !is_call)
      slot.node.op = graph.op(n).name;
    for (const ValueId v : graph.inputs(n))
      slot.node.inputs.push_back(v == kNoValue ? v : shared[v]);
    slot.node.outputs.assign(graph.outputs(n).begin(), graph.outputs(n).end());
    slot.node.like = n;
    slot.origins = {n};
    slot.owner = n;
    Link(n);
  }
  // What was only measured goes with the Shape that was folded.
  std::vector<NodeId> idle;
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    if (values_[v].count == 0 && !graph.users(v).empty())
      idle.push_back(values_[v].maker);
  }
  InferAgain();
  Begin("constant_folding");
  RemoveIdle(idle);
}

void Draft::InferAgain() {
  std::vector<const graph::Literal*> targets(graph_.num_nodes());
  for (const NodeId n : nodes_of("Reshape")) {
    if (n < graph_.num_nodes() && In(n, 1) >= graph_.num_values())
      targets[n] = literal(In(n, 1));
  }
  const std::vector<uint32_t> lost = LostDims(graph_, targets);
  for (ValueId v = 0; v < graph_.num_values(); ++v) {
    Value& value = values_[v];
    if (std::exchange(value.lost, lost[v]) == lost[v]) continue;
    value.type = &graph_.type(v);
    // Where Kerf knows only some sizes, its names say more, and as truly.
    if (value.lost == 0 || !value.type->is_static()) continue;
    graph::Type& vague = types_.emplace_back(*value.type);
    if (vague.shape) std::ranges::fill(*vague.shape, graph::Dim());
    value.type = &vague;
  }
}

const std::vector<NodeId>& Draft::nodes_of(std::string_view op) const {
  static const auto& none = *new std::vector<NodeId>;
  const auto found = op_index_.find(op);
  return found == op_index_.end() ? none : by_op_[found->second];
}

ValueId Draft::In(NodeId n, size_t i) const {
  return has(n) && i < node(n).inputs.size() ? node(n).inputs[i] : kNoValue;
}

ValueId Draft::Out(NodeId n, size_t i) const {
  return has(n) && i < node(n).outputs.size() ? node(n).outputs[i] : kNoValue;
}

ValueId Draft::Other(NodeId n, ValueId v) const {
  if (v == kNoValue) return kNoValue;
  if (In(n, 0) == v) return In(n, 1);
  return In(n, 1) == v ? In(n, 0) : kNoValue;
}

const graph::Attribute* Draft::Attr(NodeId n, std::string_view name) const {
  if (!has(n)) return nullptr;
  for (const graph::Attribute& attribute : node(n).attributes) {
    if (attribute.name == name) return &attribute;
  }
  return node(n).like == kNoNode ? nullptr
                                 : graph_.FindAttribute(node(n).like, name);
}

int64_t Draft::Int(NodeId n, std::string_view name, int64_t otherwise) const {
  const graph::Attribute* found = Attr(n, name);
  const auto* value = found ? std::get_if<int64_t>(&found->value) : nullptr;
  return value ? *value : otherwise;
}

std::span<const int64_t> Draft::Ints(NodeId n, std::string_view name) const {
  const graph::Attribute* found = Attr(n, name);
  const auto* value =
      found ? std::get_if<std::vector<int64_t>>(&found->value) : nullptr;
  return value ? *value : std::span<const int64_t>();
}

std::string_view Draft::Text(NodeId n, std::string_view name) const {
  const graph::Attribute* found = Attr(n, name);
  const auto* value = found ? std::get_if<std::string>(&found->value) : nullptr;
  return value ? *value : std::string_view();
}

NodeId Draft::Maker(ValueId v) const {
  return v == kNoValue ? kNoNode : values_[v].maker;
}

NodeId Draft::Maker(ValueId v, std::string_view op) const {
  return Is(Maker(v), op) ? Maker(v) : kNoNode;
}

NodeId Draft::PrivateMaker(ValueId v, std::string_view op) const {
  const NodeId maker = Maker(v, op);
  return maker != kNoNode && values_[v].count == 1 && !IsOutput(v) ? maker
                                                                   : kNoNode;
}

NodeId Draft::Next(NodeId n) const {
  const ValueId v = Out(n);
  if (v == kNoValue || values_[v].count != 1 || IsOutput(v) ||
      values_[v].captured)
    return kNoNode;
  // The newest entry is the likeliest to be current.
  const auto& readers = values_[v].readers;
  return std::find_if(
             readers.rbegin(), readers.rend(),
             [&](const auto& read) { return In(read.first, read.second) == v; })
      ->first;
}

NodeId Draft::Next(NodeId n, std::string_view op) const {
  const NodeId next = Next(n);
  return Is(next, op) ? next : kNoNode;
}

std::vector<std::pair<NodeId, int>> Draft::Readers(ValueId v) const {
  std::vector<std::pair<NodeId, int>> readers;
  if (v == kNoValue) return readers;
  for (const auto& [n, input] : values_[v].readers) {
    if (input < 0 ? has(n) : In(n, input) == v) readers.emplace_back(n, input);
  }
  return readers;
}

const graph::Type& Draft::type(ValueId v) const {
  static const auto& unknown = *new graph::Type;
  return v == kNoValue ? unknown : *values_[v].type;
}

int Draft::Rank(ValueId v) const {
  const auto& shape = type(v).shape;
  return shape ? static_cast<int>(shape->size()) : -1;
}

std::optional<graph::Dim> Draft::KnownDim(ValueId v, size_t axis) const {
  if (std::cmp_greater_equal(axis, std::min(Rank(v), 32)) ||
      (values_[v].lost >> axis & 1) != 0)
    return std::nullopt;
  const graph::Dim& dim = (*type(v).shape)[axis];
  if (!dim.is_fixed() && dim.name.empty()) return std::nullopt;
  return dim;
}

const graph::Literal* Draft::literal(ValueId v) const {
  return v == kNoValue ? nullptr : values_[v].literal;
}

std::optional<double> Draft::Scalar(ValueId v) const {
  const graph::Literal* is = literal(v);
  if (is == nullptr || is->ints.size() + is->floats.size() != 1)
    return std::nullopt;
  return is->ints.empty() ? is->floats[0] : static_cast<double>(is->ints[0]);
}

ValueId Draft::NewValue(graph::Type type) {
  values_.push_back({.type = &types_.emplace_back(std::move(type))});
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Draft::NewWeight(graph::Type type,
                         std::optional<graph::Literal> elements) {
  const ValueId v = NewValue(std::move(type));
  values_[v].weight = true;
  if (elements)
    values_[v].literal = &literals_.emplace_back(*std::move(elements));
  return v;
}

ValueId Draft::NewIntegers(std::vector<int64_t> elements) {
  const int64_t size = std::ssize(elements);
  return NewWeight({.dtype = graph::DType::kInt64, .shape = {{{size}}}},
                   graph::Literal{.ints = std::move(elements)});
}

std::span<const ValueId> Draft::Captures(NodeId n) const {
  const NodeId like = node(n).like;
  if (like == kNoNode) return {};
  return graph_.reads(like).subspan(graph_.inputs(like).size());
}

void Draft::Read(ValueId v, NodeId n, int input) {
  if (v == kNoValue || values_[v].weight) return;
  values_[v].readers.emplace_back(n, input);
  values_[v].captured |= input < 0;
  ++values_[v].count;
}

void Draft::Unread(ValueId v, std::vector<NodeId>& idle) {
  if (v != kNoValue && !values_[v].weight && --values_[v].count == 0)
    idle.push_back(values_[v].maker);
}

void Draft::Link(NodeId n) {
  const Node& linked = node(n);
  for (int i = 0; i < std::ssize(linked.inputs); ++i)
    Read(linked.inputs[i], n, i);
  for (const ValueId v : Captures(n)) Read(v, n, -1);
  for (const ValueId v : linked.outputs) {
    if (v != kNoValue) values_[v].maker = n;
  }
  const auto [at, added] = op_index_.try_emplace(linked.op, by_op_.size());
  if (added) by_op_.emplace_back();
  by_op_[at->second].push_back(n);
}

void Draft::Unlink(NodeId n, std::vector<NodeId>& idle) {
  Note(n);
  for (const ValueId v : node(n).inputs) Unread(v, idle);
  for (const ValueId v : Captures(n)) Unread(v, idle);
  for (const ValueId v : node(n).outputs) {
    if (v != kNoValue) values_[v].maker = kNoNode;
  }
  slots_[n].gone = true;
}

bool Draft::IsKept(NodeId n) const { return n < std::ssize(kept_) && kept_[n]; }

void Draft::Note(NodeId n) {
  if (slots_[n].origins.empty()) return;
  auto step = std::ranges::find(steps_, pass_, &Rewritten::Step::name);
  if (step == steps_.end()) step = steps_.insert(step, {.name = pass_});
  step->nodes.insert(step->nodes.end(), slots_[n].origins.begin(),
                     slots_[n].origins.end());
}

void Draft::RemoveIdle(std::vector<NodeId>& idle) {
  while (!idle.empty()) {
    const NodeId n = idle.back();
    idle.pop_back();
    if (!has(n) || IsKept(n) ||
        (node(n).like != kNoNode && graph_.is_impure(node(n).like)) ||
        std::ranges::any_of(node(n).outputs, [&](ValueId v) {
          return v != kNoValue && (values_[v].count > 0 || IsOutput(v));
        })) {
      continue;
    }
    Unlink(n, idle);
  }
}

bool Draft::Apply(Edit edit) {
  if (std::ranges::any_of(edit.remove, [&](NodeId n) { return IsKept(n); }) ||
      std::ranges::any_of(edit.forward, [&](const auto& pair) {
        return values_[pair.first].captured;
      })) {
    return false;
  }
  ++num_edits_;
  std::vector<NodeId> idle;
  absl::InlinedVector<NodeId, 2> origins;
  for (const NodeId n : edit.remove) {
    Unlink(n, idle);
    origins.insert(origins.end(), slots_[n].origins.begin(),
                   slots_[n].origins.end());
  }
  const NodeId owner = origins.empty() ? kNoNode : origins[0];
  for (Node& added : edit.add) {
    slots_.push_back({std::move(added), std::exchange(origins, {}), owner});
    Link(num_nodes() - 1);
  }
  if (edit.into != kNoNode) {
    Slot& heir = slots_[edit.into];
    heir.origins.insert(heir.origins.end(), origins.begin(), origins.end());
    if (heir.owner == kNoNode) heir.owner = owner;
  }
  for (const auto& [from, to] : edit.forward) {
    for (const auto& [n, input] : Readers(from))
      edit.rewire.push_back({n, input, to});
    values_[to].output |= std::exchange(values_[from].output, false);
  }
  for (const auto& [n, input, value] : edit.rewire) {
    Unread(std::exchange(slots_[n].node.inputs[input], value), idle);
    Read(value, n, input);
  }
  RemoveIdle(idle);
  return true;
}

}  // namespace kerf::rewrite
