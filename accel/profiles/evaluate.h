// Decides one test of a rule on one node.

#ifndef KERF_ACCEL_PROFILES_EVALUATE_H_
#define KERF_ACCEL_PROFILES_EVALUATE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"
#include "accel/profiles/quantization.h"
#include "accel/profiles/rule.h"
#include "graph/graph.h"
#include "graph/topology.h"

namespace kerf::accel {

// One input or output of a node.
struct Operand {
  bool is_output = false;
  int index = 0;
  graph::ValueId value = graph::kNoValue;
};

// Visits those of `tensors` that the node has. The outputs of a node that makes
// a tuple are those of its getitems.
void ForEachOperand(const graph::Graph& graph, graph::NodeId node,
                    const Tensors& tensors,
                    absl::FunctionRef<void(const Operand&)> visit);

// The quantise step before an input, or after an output.
std::optional<Quantization> QuantizationOf(const graph::Graph& graph,
                                           const Operand& operand);

// Ordered so that the truth of "all of these" is the largest of theirs.
enum class Truth : uint8_t {
  // What the test speaks of is absent: no breach of a requirement, and no
  // fulfilment of a condition.
  kVacuous,
  kTrue,
  kUnknown,
  kFalse,
};

struct Evaluation {
  Truth truth = Truth::kVacuous;
  // If it is unknown or false: the first tensor that made it so, if any, and
  // the number or word that was found.
  Operand operand;
  std::variant<std::monostate, double, std::string_view> found;
  bool by_default = false;  // `found` is the default of an absent attribute.
};

Evaluation Evaluate(const Test& test, const graph::Graph& graph,
                    graph::NodeId node);

// Whether `number` passes the comparison in `test`.
bool Compare(const Test& test, double number);

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_EVALUATE_H_
