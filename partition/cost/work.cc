#include "partition/cost/work.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "partition/cost/shapes.h"

namespace kerf::partition {
namespace {

using graph::Graph;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

constexpr double kNominalTrips = 8;
constexpr double kMost = 1e30;  // Keeps nested loops finite.

using Family = ops::Cost::Family;

// One node's shapes.
class Operands {
 public:
  Operands(const Graph& graph, const NominalShapes& shapes, NodeId node)
      : graph_(graph), shapes_(shapes), node_(node) {}

  Work Estimate() const {
    const ops::Row& row = graph_.row(node_);
    if (row.Has(ops::kGetItem)) return {};
    if (!LaunchesWork(graph_, node_)) return {.kernels = 1};
    const ops::Cost& cost = row.cost;
    double read = 0, written = 0;
    for (const ValueId v : graph_.reads(node_)) read += shapes_.bytes(v);
    for (const ValueId v : graph_.outputs(node_)) written += shapes_.bytes(v);
    if (cost.family == Family::kPick) read = written;
    return {cost.factor * Operations(cost), read + written, 1};
  }

 private:
  ValueId In(size_t i) const {
    return i < graph_.inputs(node_).size() ? graph_.inputs(node_)[i] : kNoValue;
  }
  ValueId Out() const {
    return graph_.outputs(node_).empty() ? kNoValue : graph_.outputs(node_)[0];
  }
  // Counted back from the last axis, which is 1.
  double Dim(ValueId v, size_t from_end) const {
    const std::span<const double> dims = shapes_.dims(v);
    return from_end > dims.size() ? 1
                                  : std::max(1.0, dims[dims.size() - from_end]);
  }
  template <typename T>
  const T* Attribute(std::string_view name) const {
    const graph::Attribute* found = graph_.FindAttribute(node_, name);
    return found == nullptr ? nullptr : std::get_if<T>(&found->value);
  }
  bool IsSet(std::string_view name) const {
    const auto* flag = Attribute<int64_t>(name);
    return flag != nullptr && *flag != 0;
  }

  double Operations(const ops::Cost& cost) const {
    const ValueId data = In(cost.data);
    const double in = shapes_.elements(data), out = shapes_.elements(Out());
    switch (cost.family) {
      case Family::kMatMul:
        return 2 * out * Dim(data, IsSet("transA") ? 2 : 1);
      case Family::kConv:
        return 2 * (IsSet("transposed") ? in : out) * Filter(In(cost.weight));
      case Family::kConvTranspose:
        return 2 * in * Filter(In(cost.weight));
      case Family::kPool:
        return std::max(in, out * Window());
      case Family::kRecurrent:
        return 2 * in / Dim(data, 1) * ConstantElements();
      case Family::kAttention:
        if (In(1) != kNoValue && graph_.is_constant(In(1))) {  // It projects.
          return 2 * in * Dim(In(1), 1) + 4 * in * Dim(data, 2);
        }
        return 4 * in * Dim(In(1) == kNoValue ? data : In(1), 2);
      case Family::kEinsum:
        return 2 * std::max({in, out, EinsumTerms()});
      case Family::kPick:
        return out;
      default:
        return std::max(in, out);
    }
  }

  // The elements of a convolution's weight for each entry of its first axis.
  double Filter(ValueId weight) const {
    const std::span<const double> dims = shapes_.dims(weight);
    return dims.empty() ? 1 : Product(dims.subspan(1));
  }

  double Window() const {
    const auto* sizes = Attribute<std::vector<int64_t>>("kernel_shape");
    if (sizes == nullptr)
      sizes = Attribute<std::vector<int64_t>>("kernel_size");
    if (sizes == nullptr) return 1;
    std::vector<double> dims;
    for (const int64_t size : *sizes) dims.push_back(std::max(1.0, 1.0 * size));
    return Product(dims);
  }

  double ConstantElements() const {
    double elements = 0;
    for (const ValueId v : graph_.inputs(node_)) {
      if (v != kNoValue && graph_.is_constant(v))
        elements += shapes_.elements(v);
    }
    return elements;
  }

  // The product of the sizes of the equation's letters and of its ellipsis.
  double EinsumTerms() const {
    const auto* equation = Attribute<std::string>("equation");
    if (equation == nullptr) return 0;
    std::vector<ValueId> operands;
    for (const ValueId v : graph_.inputs(node_)) {
      if (v != kNoValue) operands.push_back(v);
    }
    std::array<double, 128> sizes;
    sizes.fill(1);
    size_t operand = 0;
    const std::string_view left =
        std::string_view(*equation).substr(0, equation->find("->"));
    for (const std::string_view term : absl::StrSplit(left, ',')) {
      if (operand == operands.size()) break;
      std::span<const double> dims = shapes_.dims(operands[operand++]);
      const size_t letters = std::ranges::count_if(term, absl::ascii_isalpha);
      size_t in_ellipsis = dims.size() - std::min(dims.size(), letters);
      for (const char c : term) {
        if (c != '.' && !absl::ascii_isalpha(c)) continue;
        const size_t axes =
            std::min(dims.size(), c == '.' ? std::exchange(in_ellipsis, 0) : 1);
        double& size = sizes[static_cast<unsigned char>(c)];
        size = std::max(size, Product(dims.first(axes)));
        dims = dims.subspan(axes);
      }
    }
    return Product(sizes);
  }

  const Graph& graph_;
  const NominalShapes& shapes_;
  NodeId node_;
};

void Add(const Work& part, double times, Work& sum) {
  sum.operations = std::min(kMost, sum.operations + times * part.operations);
  sum.bytes = std::min(kMost, sum.bytes + times * part.bytes);
  sum.kernels = std::min(kMost, sum.kernels + times * part.kernels);
}

void Raise(const Work& floor, Work& work) {
  work.operations = std::max(work.operations, floor.operations);
  work.bytes = std::max(work.bytes, floor.bytes);
  work.kernels = std::max(work.kernels, floor.kernels);
}

double Trips(const Graph& graph, NodeId node) {
  const std::string& op = graph.op(node).name;
  if (op == "Loop" && !graph.inputs(node).empty() &&
      graph.inputs(node)[0] != kNoValue) {
    // Exporters write a while loop as one of the largest length there is.
    const graph::Literal* limit = graph.literal(graph.inputs(node)[0]);
    if (limit != nullptr && limit->ints.size() == 1 && limit->ints[0] >= 0 &&
        limit->ints[0] < INT32_MAX) {
      return static_cast<double>(limit->ints[0]);
    }
  }
  return graph.row(node).Has(ops::kLoops) ? kNominalTrips : 1;
}

class Estimator {
 public:
  std::vector<Work> Each(const Graph& graph, const NominalShapes& shapes) {
    std::vector<Work> work(graph.num_nodes());
    for (NodeId n = 0; n < graph.num_nodes(); ++n) {
      if (graph.is_constant_node(n)) continue;
      work[n] = Operands(graph, shapes, n).Estimate();
      if (graph.bodies(n).empty()) continue;
      Work dearest, inside;
      for (const graph::Body& body : shapes.graph().bodies(n)) {
        Raise(Whole(*body.graph), dearest);
      }
      Add(dearest, Trips(graph, n), inside);
      Raise(inside, work[n]);
    }
    return work;
  }

 private:
  // Recurses once for each level of nesting.
  Work Whole(const Graph& body) {
    if (const auto it = known_.find(&body); it != known_.end())
      return it->second;
    Work sum;
    for (const Work& work : Each(body, NominalShapes(body))) Add(work, 1, sum);
    return known_[&body] = sum;
  }

  absl::flat_hash_map<const Graph*, Work> known_;
};

}  // namespace

std::vector<Work> EstimateWork(const Graph& graph,
                               const NominalShapes& shapes) {
  return Estimator().Each(graph, shapes);
}

}  // namespace kerf::partition
