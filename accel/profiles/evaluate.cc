#include "accel/profiles/evaluate.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <variant>

#include "absl/functional/function_ref.h"
#include "accel/profiles/rule.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::accel {
namespace {

using graph::Graph;
using graph::kNoValue;
using graph::NodeId;
using graph::Type;
using graph::ValueId;
using Predicate = Test::Predicate;
using Side = Tensors::Side;
using Subject = Test::Subject;

Truth TruthOf(bool holds) { return holds ? Truth::kTrue : Truth::kFalse; }

// ONNX stores float attributes in 32 bits, so 0.2 in a rule must meet 0.2f.
bool SameNumber(double found, double written) {
  return found == written ||
         (std::abs(written) <= std::numeric_limits<float>::max() &&
          written != std::floor(written) &&
          found == static_cast<float>(written));
}

bool IsTuple(const Graph& graph, ValueId value) {
  if (graph.dialect() != graph::Dialect::kAten) return false;
  const std::span<const NodeId> users = graph.users(value);
  return graph.type(value).kind == Type::Kind::kTuple ||
         (!users.empty() && graph.row(users.front()).Has(ops::kGetItem));
}

void ForEachItem(const Graph& graph, ValueId tuple, Range range,
                 absl::FunctionRef<void(const Operand&)> visit) {
  for (const NodeId user : graph.users(tuple)) {
    if (!graph.row(user).Has(ops::kGetItem) || graph.outputs(user).empty() ||
        graph.attributes(user).empty()) {
      continue;
    }
    const auto* index = std::get_if<int64_t>(&graph.attributes(user)[0].value);
    const ValueId item = graph.outputs(user)[0];
    if (index != nullptr && item != kNoValue && *index >= range.begin &&
        *index < range.end) {
      visit({true, static_cast<int>(*index), item});
    }
  }
}

void ForEachIn(std::span<const ValueId> values, bool is_output, Range range,
               absl::FunctionRef<void(const Operand&)> visit) {
  const int end = std::min(range.end, static_cast<int>(values.size()));
  for (int i = range.begin; i < end; ++i) {
    if (values[i] != kNoValue) visit({is_output, i, values[i]});
  }
}

// Takes the conjunction of one test over all that it speaks of.
class Evaluator {
 public:
  Evaluator(const Test& test, const Graph& graph, NodeId node)
      : test_(test), graph_(graph), node_(node) {}

  Evaluation Run() {
    if (test_.subject == Subject::kOpset) {
      const int64_t opset = graph_.opset("");
      opset == 0 ? Add(Truth::kUnknown) : Check(opset);
    } else if (!test_.attribute.empty()) {
      CheckAttribute();
    } else {
      ForEachOperand(graph_, node_, test_.tensors, [&](const Operand& operand) {
        operand_ = operand;
        test_.subject == Subject::kTensors ? CheckState(operand.value)
                                           : CheckTensor(operand.value);
      });
      if (outcome_.truth == Truth::kVacuous) CheckNoTensor();
    }
    return outcome_;
  }

 private:
  void Add(Truth truth, decltype(Evaluation::found) found = {}) {
    if (truth <= outcome_.truth) return;
    outcome_.truth = truth;
    outcome_.operand = operand_;
    outcome_.found = found;
  }

  void Check(int64_t number) { Check(static_cast<double>(number)); }
  void Check(double number) {
    Add(test_.subject == Subject::kAxis ? AxisTruth(number)
                                        : TruthOf(Compare(test_, number)),
        number);
  }
  void Check(const graph::Dim& dim) {
    dim.is_fixed() ? Check(dim.size) : Add(Truth::kUnknown);
  }
  void Check(std::string_view word) {
    if (test_.predicate != Predicate::kIn &&
        test_.predicate != Predicate::kNotIn) {
      return Add(Truth::kUnknown);
    }
    const bool listed =
        std::ranges::find(test_.words, word) != test_.words.end();
    Add(TruthOf(listed == (test_.predicate == Predicate::kIn)),
        std::string_view(word));
  }

  // `node` makes or reads a value; with no node, `instead` names its end.
  void CheckNeighbour(NodeId node, std::string_view instead) {
    const std::string_view name =
        node == graph::kNoNode ? instead : graph_.op(node).name;
    const bool listed =
        std::ranges::any_of(test_.words, [name](std::string_view word) {
          return word == name || word == ops::WithoutOverload(name);
        });
    Add(TruthOf(listed == (test_.predicate == Predicate::kIn)), name);
  }

  void CheckNeighbours(ValueId value) {
    if (test_.subject == Subject::kProducer) {
      return graph_.is_constant(value)
                 ? CheckNeighbour(graph::kNoNode, "constant")
                 : CheckNeighbour(graph_.producer(value), "input");
    }
    if (graph_.is_output(value)) CheckNeighbour(graph::kNoNode, "output");
    for (const NodeId user : graph_.users(value)) CheckNeighbour(user, "");
  }

  // Whether `output` is like the first input.
  Truth Likeness(const Type& output) const {
    const std::span<const ValueId> inputs = graph_.inputs(node_);
    if (inputs.empty() || inputs[0] == kNoValue) return Truth::kVacuous;
    const Type& input = graph_.type(inputs[0]);
    if (test_.predicate == Predicate::kSameDType) {
      return input.dtype == graph::DType::kUnknown ||
                     output.dtype == graph::DType::kUnknown
                 ? Truth::kUnknown
                 : TruthOf(input.dtype == output.dtype);
    }
    if (!input.shape || !output.shape) return Truth::kUnknown;
    if (input.shape->size() != output.shape->size()) return Truth::kFalse;
    Truth truth = Truth::kTrue;
    for (size_t i = 0; i < input.shape->size(); ++i) {
      const graph::Dim& a = (*input.shape)[i];
      const graph::Dim& b = (*output.shape)[i];
      if (a.is_fixed() && b.is_fixed()) {
        if (a.size != b.size) return Truth::kFalse;
      } else if (a.name.empty() || a != b) {
        truth = Truth::kUnknown;
      }
    }
    return truth;
  }

  template <typename List>
  void CheckEach(const List& list) {
    const auto size = static_cast<int64_t>(list.size());
    const auto place = [size](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
    };
    for (int64_t i = place(test_.elements.begin); i < place(test_.elements.end);
         ++i) {
      Check(list[i]);
    }
  }

  // An axis has two spellings; the one with the sign of each bound is compared.
  Truth AxisTruth(double axis) const {
    const std::span<const ValueId> inputs = graph_.inputs(node_);
    std::optional<double> rank;
    if (!inputs.empty() && inputs[0] != kNoValue) {
      const auto& shape = graph_.type(inputs[0]).shape;
      if (shape) rank = static_cast<double>(shape->size());
    }
    bool unknown = false;
    for (const double bound : test_.numbers) {
      double spelled = axis;
      if ((axis < 0) != (bound < 0)) {
        unknown |= !rank;
        if (!rank) continue;
        spelled += axis < 0 ? *rank : -*rank;
      }
      if (spelled == bound || test_.numbers.size() == 1) {
        return TruthOf(Compare(test_, spelled));
      }
    }
    return unknown ? Truth::kUnknown
                   : TruthOf(test_.predicate == Predicate::kNotIn);
  }

  void CheckAttribute() {
    const graph::Attribute* attribute =
        graph_.FindAttribute(node_, test_.attribute);
    if (test_.predicate == Predicate::kAbsent ||
        test_.predicate == Predicate::kPresent) {
      return Add(TruthOf((attribute == nullptr) ==
                         (test_.predicate == Predicate::kAbsent)));
    }
    if (attribute != nullptr) {
      return std::visit(
          [&]<typename T>(const T& value) {
            if constexpr (std::is_same_v<T, std::monostate>) {
              Add(Truth::kUnknown);
            } else if constexpr (requires { Check(value); }) {
              Check(value);
            } else {
              CheckEach(value);
            }
          },
          attribute->value);
    }
    const graph::Op& op = graph_.op(node_);
    if (const ops::Default* fallback =
            ops::FindDefault(op.name, graph_.opset(""), test_.attribute);
        fallback != nullptr && op.domain.empty()) {
      outcome_.by_default = true;
      // One number stands for every axis.
      fallback->numbers.size() == 1 ? Check(*fallback->numbers.begin())
                                    : CheckEach(std::span(fallback->numbers));
      CheckEach(std::span(fallback->words));
    }
  }

  void CheckNoTensor() {
    if (test_.predicate == Predicate::kPresent) {
      operand_ = {test_.tensors.side == Side::kOutputs,
                  test_.tensors.range.begin};
      Add(Truth::kFalse);
    } else if (test_.predicate == Predicate::kAbsent ||
               test_.predicate == Predicate::kUnused) {
      Add(Truth::kTrue);
    }
  }

  void CheckState(ValueId value) {
    const Type& type = graph_.type(value);
    switch (test_.predicate) {
      case Predicate::kConstant:
        return Add(TruthOf(graph_.is_constant(value)));
      case Predicate::kUnused:
        return Add(
            TruthOf(graph_.users(value).empty() && !graph_.is_output(value)));
      case Predicate::kStatic:
        // A constant has one shape, whether or not the graph knows it.
        if (graph_.is_constant(value) || !HasShape(type)) {
          return Add(Truth::kTrue);
        }
        return Add(type.shape ? TruthOf(type.is_static()) : Truth::kUnknown);
      case Predicate::kNonEmpty:
        return Add(
            TruthOf(!type.shape ||
                    std::ranges::find(*type.shape, 0, &graph::Dim::size) ==
                        type.shape->end()));
      case Predicate::kSameDType:
      case Predicate::kSameShape:
        return Add(Likeness(type));
      default:
        return Add(TruthOf(test_.predicate == Predicate::kPresent));
    }
  }

  void CheckTensor(ValueId value) {
    const Type& type = graph_.type(value);
    if (test_.subject == Subject::kProducer ||
        test_.subject == Subject::kReaders) {
      return CheckNeighbours(value);
    }
    if (test_.subject == Subject::kValue) {
      const graph::Literal* literal = graph_.literal(value);
      if (literal == nullptr) return Add(Truth::kUnknown);
      CheckEach(literal->ints);
      return CheckEach(literal->floats);
    }
    if (!HasShape(type)) return;
    if (test_.subject == Subject::kDType) {
      if (type.dtype == graph::DType::kUnknown) return Add(Truth::kUnknown);
      const bool listed =
          std::ranges::find(test_.dtypes, type.dtype) != test_.dtypes.end();
      return Add(TruthOf(listed == (test_.predicate == Predicate::kIn)));
    }
    if (!type.shape) return Add(Truth::kUnknown);
    if (test_.subject == Subject::kShape) return CheckEach(*type.shape);
    if (test_.subject == Subject::kRank) {
      return Check(static_cast<int64_t>(type.shape->size()));
    }
    const std::optional<int64_t> elements = type.elements();
    elements ? Check(*elements) : Add(Truth::kUnknown);
  }

  static bool HasShape(const Type& type) {
    return type.kind != Type::Kind::kScalar && type.kind != Type::Kind::kTuple;
  }

  const Test& test_;
  const Graph& graph_;
  const NodeId node_;
  Operand operand_;
  Evaluation outcome_;
};

}  // namespace

void ForEachOperand(const Graph& graph, NodeId node, const Tensors& tensors,
                    absl::FunctionRef<void(const Operand&)> visit) {
  if (tensors.side == Side::kMain) {
    const std::span<const ValueId> inputs = graph.inputs(node);
    for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
      if (inputs[i] != kNoValue &&
          graph.type(inputs[i]).kind != Type::Kind::kScalar) {
        return visit({false, i, inputs[i]});
      }
    }
    return ForEachIn(graph.outputs(node), true, {0, 1}, visit);
  }
  if (tensors.side != Side::kOutputs) {
    ForEachIn(graph.inputs(node), false, tensors.range, visit);
  }
  if (tensors.side == Side::kInputs) return;
  const std::span<const ValueId> outputs = graph.outputs(node);
  if (outputs.size() == 1 && outputs[0] != kNoValue &&
      IsTuple(graph, outputs[0])) {
    ForEachItem(graph, outputs[0], tensors.range, visit);
  } else {
    ForEachIn(outputs, true, tensors.range, visit);
  }
}

bool Compare(const Test& test, double number) {
  const bool listed = std::ranges::any_of(test.numbers, [number](double bound) {
    return SameNumber(number, bound);
  });
  switch (test.predicate) {
    case Predicate::kIn:
      return listed;
    case Predicate::kLess:
      return !listed && number < test.numbers[0];
    case Predicate::kAtMost:
      return listed || number < test.numbers[0];
    case Predicate::kGreater:
      return !listed && number > test.numbers[0];
    case Predicate::kAtLeast:
      return listed || number > test.numbers[0];
    default:
      return !listed;
  }
}

Evaluation Evaluate(const Test& test, const Graph& graph, NodeId node) {
  return Evaluator(test, graph, node).Run();
}

}  // namespace kerf::accel
