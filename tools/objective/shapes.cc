#include "tools/objective/shapes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/match.h"
#include "graph/graph.h"
#include "graph/op_traits.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::tools {
namespace {

using graph::kNoNode;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

constexpr double kMaxElements = 1e17;
constexpr double kFewElements = 64;
constexpr int kUsualBits = 32;
constexpr int kUsualRank = 4;

bool KeepsElements(graph::Dialect dialect, const graph::Op& op) {
  return IsPureReshape(dialect, op) || op.name == "Transpose";
}

// Whether the output's size comes from the input's elements.
bool Inflates(const graph::Op& op) {
  return op.name == "ConstantOfShape" || op.name == "Range" ||
         op.name == "Expand" || op.name == "Tile";
}

// Empty if there is no such attribute.
std::span<const int64_t> Ints(const graph::Graph& graph, NodeId node,
                              std::string_view name) {
  const graph::Attribute* found = graph.FindAttribute(node, name);
  if (found == nullptr) return {};
  if (const auto* one = std::get_if<int64_t>(&found->value)) return {one, 1};
  const auto* list = std::get_if<std::vector<int64_t>>(&found->value);
  if (list == nullptr) return {};
  return *list;
}

bool IsAtenPool(const graph::Op& op) {
  return op.name.starts_with("aten.") && absl::StrContains(op.name, "_pool");
}

// Those of a convolution or a pool, for its last axes.
std::span<const int64_t> Strides(const graph::Graph& graph, NodeId node) {
  if (graph.dialect() != graph::Dialect::kAten)
    return Ints(graph, node, "strides");
  const graph::Op& op = graph.op(node);
  if (absl::StrContains(op.name, "backward")) return {};
  const std::span<const int64_t> strides = Ints(graph, node, "stride");
  if (IsAtenPool(op)) {
    return strides.empty() ? Ints(graph, node, "kernel_size") : strides;
  }
  // The "stride" of as_strided and its kin is of memory.
  return absl::StrContains(op.name, "conv") ? strides
                                            : std::span<const int64_t>();
}

// What the node's strides make of an axis of `size`, counted back from the
// last, which is 1.
double Strided(const graph::Graph& graph, NodeId node, int from_end,
               double size) {
  const std::span<const int64_t> strides = Strides(graph, node);
  if (from_end > std::ssize(strides)) return size;
  const double stride = std::max(1.0, 1.0 * strides.end()[-from_end]);
  const std::string& op = graph.op(node).name;
  const std::span<const int64_t> transposed = Ints(graph, node, "transposed");
  const bool widens = op == "ConvTranspose" ||
                      absl::StrContains(op, "conv_transpose") ||
                      (!transposed.empty() && transposed[0] != 0);
  return std::min(kMaxElements,
                  widens ? size * stride : std::ceil(size / stride));
}

}  // namespace

double Product(std::span<const double> dims) {
  double product = 1;
  for (const double dim : dims) product = std::min(kMaxElements, product * dim);
  return product;
}

bool ReadsOnlyShape(const graph::Op& op) {
  return op.name == "Shape" || op.name == "Size" ||
         absl::StartsWith(op.name, "aten.sym_size") ||
         absl::StartsWith(op.name, "aten.sym_numel") ||
         absl::StartsWith(op.name, "aten.sym_stride") ||
         absl::StartsWith(op.name, "aten._assert_tensor_metadata");
}

NominalShapes::NominalShapes(const graph::Graph& graph)
    : graph_(graph), dims_(graph.num_values()) {
  for (ValueId v = 0; v < graph.num_values(); ++v) {
    if (graph.producer(v) == kNoNode) Settle(v);
  }
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    for (const ValueId v : graph.outputs(n)) {
      if (v != kNoValue) Settle(v);
    }
  }
}

std::span<const double> NominalShapes::dims(ValueId v) const {
  if (v == kNoValue) return {};
  return dims_[v];
}

double NominalShapes::elements(ValueId v) const {
  return v == kNoValue ? 0 : Product(dims_[v]);
}

double NominalShapes::bytes(ValueId v) const {
  if (v == kNoValue) return 0;
  const int bits = DTypeBits(graph_.type(v).dtype);
  return std::ceil(elements(v) * (bits == 0 ? kUsualBits : bits) / 8);
}

// The input that the output is likeliest to resemble: the largest live one of
// the first few.
ValueId NominalShapes::MainInput(NodeId node) const {
  const std::span<const ValueId> reads = graph_.reads(node);
  if (!reads.empty() && KeepsElements(graph_.dialect(), graph_.op(node))) {
    return reads[0];
  }
  ValueId main = kNoValue;
  for (const ValueId v : reads.first(std::min<size_t>(reads.size(), 8))) {
    if (v == kNoValue) continue;
    if (graph_.is_constant(v) && !graph_.is_constant_node(node)) continue;
    if (elements(v) > elements(main)) main = v;
  }
  return main;
}

double NominalShapes::GuessDim(NodeId node, int axis, int rank) const {
  if (node != kNoNode && !Inflates(graph_.op(node))) {
    const std::span<const double> like = dims(MainInput(node));
    if (std::ssize(like) == rank) {
      return Strided(graph_, node, rank - axis, like[axis]);
    }
    if (axis == 0 && rank > 1 && like.size() > 1) return like[0];
  }
  if (axis == 0 && rank > 1) return 1;
  return node == kNoNode || axis >= rank - 2 ? kNominalSize : 1;
}

void NominalShapes::Settle(ValueId v) {
  const graph::Type& type = graph_.type(v);
  const NodeId node = graph_.producer(v);
  Dims& dims = dims_[v];
  if (type.kind == graph::Type::Kind::kScalar) return;
  if (node != kNoNode && ReadsOnlyShape(graph_.op(node)) && !type.is_static()) {
    dims = {kUsualRank};
    return;
  }
  if (!type.shape) {
    const ValueId like = node == kNoNode || Inflates(graph_.op(node))
                             ? kNoValue
                             : MainInput(node);
    if (like != kNoValue) {
      dims = dims_[like];
      // The items of a pool's tuple take their sizes from it.
      if (!IsAtenPool(graph_.op(node))) return;
      const int rank = static_cast<int>(dims.size());
      for (int axis = 0; axis < rank; ++axis) {
        dims[axis] = Strided(graph_, node, rank - axis, dims[axis]);
      }
    } else if (!graph_.is_constant(v)) {
      dims = {kNominalSize, kNominalSize};
    }
    return;
  }

  const std::vector<graph::Dim>& shape = *type.shape;
  const int rank = static_cast<int>(shape.size());
  absl::InlinedVector<int, 4> guessed;
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis].is_fixed()) {
      dims.push_back(static_cast<double>(shape[axis].size));
    } else if (const auto it = named_.find(shape[axis].name);
               it != named_.end()) {
      dims.push_back(it->second);
    } else {
      dims.push_back(GuessDim(node, axis, rank));
      guessed.push_back(axis);
    }
  }
  if (!guessed.empty() && node != kNoNode &&
      KeepsElements(graph_.dialect(), graph_.op(node))) {
    // Guesses give way, from the last, until the elements add up.
    for (auto axis = guessed.rbegin(); axis != guessed.rend(); ++axis) {
      dims[*axis] = 1;
      const double share =
          elements(MainInput(node)) / std::max(1.0, Product(dims));
      dims[*axis] = std::max(1.0, std::round(share));
      if (share >= 1) break;
    }
  }
  for (const int axis : guessed) {
    const std::string& name = shape[axis].name;
    if (name.empty()) continue;
    const auto [it, is_new] = named_.emplace(name, dims[axis]);
    dims[axis] = it->second;
    if (is_new && node == kNoNode) {
      assumed_.emplace_back(name, static_cast<int64_t>(dims[axis]));
    }
  }
}

std::vector<uint8_t> FindShapeMath(const graph::Graph& graph,
                                   const NominalShapes& shapes) {
  std::vector<uint8_t> found(graph.num_nodes());
  const auto is_few = [&](ValueId v) {
    return shapes.elements(v) <= kFewElements;
  };
  const auto is_operand = [&](ValueId v) {
    if (v == kNoValue || graph.is_constant(v)) return is_few(v);
    if (graph.type(v).kind == graph::Type::Kind::kScalar) return true;
    return graph.producer(v) != kNoNode && found[graph.producer(v)] != 0;
  };
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    found[n] = ReadsOnlyShape(graph.op(n)) ||
               (!graph.reads(n).empty() && graph.bodies(n).empty() &&
                std::ranges::all_of(graph.reads(n), is_operand) &&
                std::ranges::all_of(graph.outputs(n), is_few));
  }
  return found;
}

}  // namespace kerf::tools
