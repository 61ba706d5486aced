// An ONNX graph that is being rewritten, and that remembers which of the
// original's nodes each of its own stands for.
//
// Constants are folded from the start, and small equal ones are one value.
// Only a DequantizeLinear of a weight stays, as runtimes keep it.
//
// The queries take kNoNode and kNoValue and then find nothing, so a pattern is
// a chain of calls with one test at its end. Each is constant time, amortised.

#ifndef KERF_GRAPH_REWRITE_DRAFT_H_
#define KERF_GRAPH_REWRITE_DRAFT_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/rewrite/rewritten.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::rewrite {

using graph::kNoNode;
using graph::kNoValue;
using graph::NodeId;
using graph::ValueId;

struct Node {
  // Empty for calls, and for other domains than ai.onnx, quantise steps aside.
  std::string_view op;
  absl::InlinedVector<ValueId, 3> inputs;
  absl::InlinedVector<ValueId, 2> outputs;
  // The original's node whose attributes and bodies it has, if any.
  NodeId like = kNoNode;
  std::vector<graph::Attribute> attributes = {};  // These win over those.
};

// A change, as plain data. What it leaves with no reader goes too.
struct Edit {
  struct Rewire {
    NodeId node;
    int input;
    ValueId value;
  };
  std::vector<NodeId> remove = {};
  // The first stands for all that is removed, and is named after remove[0].
  std::vector<Node> add = {};
  // The readers of each first value read the second instead.
  std::vector<std::pair<ValueId, ValueId>> forward = {};
  std::vector<Rewire> rewire = {};
  NodeId into = kNoNode;  // With no `add`: a node that takes over the work.
};

class Draft {
 public:
  // No edit removes a node that is `kept`, which is by id, or empty. `graph`
  // must outlive this.
  explicit Draft(const graph::Graph& graph, std::vector<bool> kept = {});

  int64_t opset() const { return graph_.opset(""); }
  const graph::Graph& original() const { return graph_; }
  // The original's nodes keep their ids. An edit's may come in any order.
  NodeId num_nodes() const { return static_cast<NodeId>(slots_.size()); }
  // Whether it is still there.
  bool has(NodeId n) const { return n != kNoNode && !slots_[n].gone; }
  const Node& node(NodeId n) const { return slots_[n].node; }
  // Each node that ever had this operator. Edits add to it.
  const std::vector<NodeId>& nodes_of(std::string_view op) const;

  bool Is(NodeId n, std::string_view op) const {
    return has(n) && node(n).op == op;
  }
  ValueId In(NodeId n, size_t i) const;
  ValueId Out(NodeId n, size_t i = 0) const;
  // The input of a binary node that is not `v`, if `v` is the other.
  ValueId Other(NodeId n, ValueId v) const;
  const graph::Attribute* Attr(NodeId n, std::string_view name) const;
  int64_t Int(NodeId n, std::string_view name, int64_t otherwise) const;
  std::span<const int64_t> Ints(NodeId n, std::string_view name) const;
  std::string_view Text(NodeId n, std::string_view name) const;

  NodeId Maker(ValueId v) const;
  NodeId Maker(ValueId v, std::string_view op) const;
  // The same, if one node reads `v`, once, and the graph does not return it.
  NodeId PrivateMaker(ValueId v, std::string_view op) const;
  // That one reader, of the first output of `n`.
  NodeId Next(NodeId n) const;
  NodeId Next(NodeId n, std::string_view op) const;
  // With the input that each reads; -1 for a body's. Linear. Empty for weights.
  std::vector<std::pair<NodeId, int>> Readers(ValueId v) const;
  int32_t CountReaders(ValueId v) const { return values_[v].count; }
  bool IsOutput(ValueId v) const { return v != kNoValue && values_[v].output; }

  const graph::Type& type(ValueId v) const;
  int Rank(ValueId v) const;  // -1 if it is unknown.
  // Its size or its name, if the runtime knows that.
  std::optional<graph::Dim> KnownDim(ValueId v, size_t axis) const;
  // Whether the runtime holds its elements: it is not live or dequantised.
  bool IsWeight(ValueId v) const { return v != kNoValue && values_[v].weight; }
  const graph::Literal* literal(ValueId v) const;
  // The element of a weight that has just one.
  std::optional<double> Scalar(ValueId v) const;

  // For an edit's nodes to write, and to read.
  ValueId NewValue(graph::Type type);
  ValueId NewWeight(graph::Type type, std::optional<graph::Literal> elements);
  // A weight that is a vector of int64, such as a shape.
  ValueId NewIntegers(std::vector<int64_t> elements);

  // Edits are listed under `name` from now on. It must outlive this.
  void Begin(std::string_view name) { pass_ = name; }
  // False, with no change, if it removes a kept node or renames what a body
  // reads. Linear in the edit and the readers that it moves.
  bool Apply(Edit edit);
  int64_t num_edits() const { return num_edits_; }

  // Lets the runtime learn the shapes that new constant targets settle. Linear.
  void InferAgain();

  // Linear. Fails only if an edit was wrong.
  absl::StatusOr<Rewritten> Finish() &&;

 private:
  struct Slot {
    Node node;
    absl::InlinedVector<NodeId, 2> origins;
    NodeId owner = kNoNode;
    bool gone = false;
  };
  struct Value {
    const graph::Type* type = nullptr;
    const graph::Literal* literal = nullptr;
    // Some are stale: `count` is of those that still read it.
    absl::InlinedVector<std::pair<NodeId, int>, 2> readers = {};
    int32_t count = 0;
    uint32_t lost = 0;  // As LostDims gives it.
    NodeId maker = kNoNode;
    bool weight = false, output = false, captured = false;
  };

  std::span<const ValueId> Captures(NodeId n) const;
  void Link(NodeId n);
  void Read(ValueId v, NodeId n, int input);
  void Unread(ValueId v, std::vector<NodeId>& idle);
  void Unlink(NodeId n, std::vector<NodeId>& idle);
  void RemoveIdle(std::vector<NodeId>& idle);
  bool IsKept(NodeId n) const;
  void Note(NodeId n);

  const graph::Graph& graph_;
  const std::vector<bool> kept_;
  std::deque<Slot> slots_;  // So references last.
  std::vector<Value> values_;
  std::deque<graph::Type> types_;
  std::deque<graph::Literal> literals_;
  absl::flat_hash_map<std::string_view, int> op_index_;
  std::deque<std::vector<NodeId>> by_op_;
  std::string_view pass_;
  std::vector<Rewritten::Step> steps_;
  int64_t num_edits_ = 0;
};

}  // namespace kerf::rewrite

#endif  // KERF_GRAPH_REWRITE_DRAFT_H_
