#include "partition/cost/shapes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::partition {
namespace {

using graph::kNoNode;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

constexpr double kMaxElements = 1e17;
constexpr double kFewElements = 64;
constexpr int kUsualBits = 32;
constexpr int kUsualRank = 4;

}  // namespace

double Product(std::span<const double> dims) {
  double product = 1;
  for (const double dim : dims) product = std::min(kMaxElements, product * dim);
  return product;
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
  if (!reads.empty() && graph_.row(node).Has(ops::kReshapes)) {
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
  if (node != kNoNode && !graph_.row(node).Has(ops::kInflates)) {
    const std::span<const double> like = dims(MainInput(node));
    if (std::ssize(like) == rank) return like[axis];
    if (axis == 0 && rank > 1 && like.size() > 1) return like[0];
  }
  if (axis == 0 && rank > 1) return 1;
  return node == kNoNode || axis >= rank - 2 ? kExampleSize : 1;
}

void NominalShapes::Settle(ValueId v) {
  const graph::Type& type = graph_.type(v);
  const NodeId node = graph_.producer(v);
  Dims& dims = dims_[v];
  if (type.kind == graph::Type::Kind::kScalar) return;
  if (node != kNoNode && graph_.row(node).Has(ops::kReadsNoElements) &&
      !type.is_static()) {
    dims = {kUsualRank};
    return;
  }
  if (!type.shape) {
    const ValueId like = node == kNoNode || graph_.row(node).Has(ops::kInflates)
                             ? kNoValue
                             : MainInput(node);
    if (like != kNoValue) {
      dims = dims_[like];
    } else if (!graph_.is_constant(v)) {
      dims = {kExampleSize, kExampleSize};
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
      graph_.row(node).Has(ops::kReshapes)) {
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
    dims[axis] = named_.emplace(name, dims[axis]).first->second;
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
    found[n] = graph.row(n).Has(ops::kReadsNoElements) ||
               (!graph.reads(n).empty() && graph.bodies(n).empty() &&
                std::ranges::all_of(graph.reads(n), is_operand) &&
                std::ranges::all_of(graph.outputs(n), is_few));
  }
  return found;
}

}  // namespace kerf::partition
