// Operators that run graphs of their own.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/onnx/infer/call.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/rules.h"
#include "graph/onnx/infer/symbols.h"
#include "graph/type.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph::onnx_reader {
namespace {

using Facts = std::vector<Fact>;

constexpr char kWrongOutputs[] = "its body has the wrong number of outputs";

void InferIf(Call& call) {
  call.sizes_vary = true;
  const std::optional<Facts> yes = call.bodies.Infer("then_branch", {});
  const std::optional<Facts> no = call.bodies.Infer("else_branch", {});
  if (!yes || !no) return;
  if (yes->size() != call.outputs.size() || no->size() != yes->size()) {
    return call.Fail(kWrongOutputs);
  }
  const SymInt choice = call.Scalar(0);
  for (size_t i = 0; i < yes->size(); ++i) {
    const Fact &a = (*yes)[i], &b = (*no)[i];
    call.outputs[i] = !choice.is_fixed() ? Join(a, b) : choice != 0 ? a : b;
    call.ranks_vary |= !call.outputs[i].shape && !call.outputs[i].obscure;
  }
}

// A variable that a loop carries. Its elements are taken to change.
Fact Carried(const Fact& initial) {
  Fact fact = TypeOnly(initial);
  fact.shape = initial.shape;
  if (initial.items != nullptr && initial.items->empty()) {
    fact.items = initial.items;
  }
  return fact;
}

// Infers the body for inputs that hold on every iteration: `count` of them,
// from `first`, are fed by its first outputs, and are widened until they cover
// those. In the outputs, sizes that belong to one iteration are unknown.
std::optional<Facts> Iterate(Call& call, Facts& inputs, size_t first,
                             size_t count) {
  constexpr int kMaxRounds = 4;
  const std::span<Fact> state = std::span(inputs).subspan(first, count);
  for (int round = 0;; ++round) {
    const bool last = round == kMaxRounds || !call.bodies.may_repeat();
    if (last) {
      for (Fact& fact : state) fact = TypeOnly(fact);
    }
    const int64_t mark = call.symbols.Mark();
    std::optional<Facts> outputs = call.bodies.Infer("body", inputs);
    if (!outputs) return std::nullopt;
    if (outputs->size() < count) {
      call.Fail(kWrongOutputs);
      return std::nullopt;
    }
    for (Fact& fact : *outputs) ForgetNewer(call.symbols, mark, fact);
    std::string before, after;
    for (size_t i = 0; i < count; ++i) {
      AppendKey(state[i], before);
      state[i] = Join(state[i], (*outputs)[i]);
      AppendKey(state[i], after);
    }
    if (last || before == after) return outputs;
  }
}

// One tensor from each iteration, stacked along `axis`.
Fact Stacked(Call& call, const Fact& each, int64_t axis, SymInt count) {
  Fact all = TypeOnly(each);
  if (!each.shape) return all;
  if (const auto at = call.Axis(axis, each.shape->size() + 1)) {
    // With no iterations, runtimes make up the other sizes.
    all.shape = count == 0 ? Shape(each.shape->size()) : *each.shape;
    all.shape->insert(all.shape->begin() + *at, count);
  }
  return all;
}

// A scalar input of a loop's body, which some models declare with rank 1.
Fact LoopScalar(const Call& call, int input, int32_t dtype) {
  const auto& declared = call.attribute("body")->g().input();
  const bool is_vector =
      input < declared.size() &&
      declared[input].type().tensor_type().shape().dim_size() == 1;
  return {.dtype = dtype, .shape = is_vector ? Shape{1} : Shape()};
}

// Output `index` of a loop's body, if the loop may not run. ONNX Runtime then
// has 0 for each size that it does not know, so only declared ones are sure.
Fact AsDeclared(const Call& call, size_t index, Fact each) {
  const auto& outputs = call.attribute("body")->g().output();
  if (!each.shape || std::cmp_greater_equal(index, outputs.size())) {
    return TypeOnly(each);
  }
  const auto& declared =
      outputs[static_cast<int>(index)].type().tensor_type().shape().dim();
  for (int i = 0; i < std::ssize(*each.shape); ++i) {
    SymInt& dim = (*each.shape)[i];
    if (i >= declared.size() || dim != declared[i].dim_value()) dim = SymInt();
  }
  return each;
}

void InferLoop(Call& call) {
  call.sizes_vary = true;
  const SymInt go = call.has(1) ? call.Scalar(1) : 1;
  Facts inputs = {LoopScalar(call, 0, onnx::TensorProto::INT64),
                  LoopScalar(call, 1, onnx::TensorProto::BOOL)};
  inputs[1].Fill([&](const Index&) { return go; });
  for (size_t i = 2; i < call.inputs.size(); ++i) {
    inputs.push_back(Carried(call.in(i)));
  }
  const size_t carried = inputs.size() - 2;
  const std::optional<Facts> outputs = Iterate(call, inputs, 1, carried + 1);
  if (!outputs) return;
  if (outputs->size() <= call.outputs.size()) return call.Fail(kWrongOutputs);

  const auto& again = (*outputs)[0].elements;
  const bool never_stops =
      go == 1 && again != nullptr && *again == std::vector<SymInt>{1};
  const SymInt trips =
      never_stops ? call.symbols.Max(call.Scalar(0), 0) : SymInt();
  const bool runs =
      go == 1 && (!call.has(0) || call.symbols.IsAtLeast(call.Scalar(0), 1));
  const bool runs_unless_empty =
      runs || (go == 1 && call.symbols.IsAtLeast(call.Scalar(0), 1,
                                                 /*unless_empty=*/true));
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Fact& last = (*outputs)[i + 1];
    if (i >= carried) {
      call.outputs[i] = Stacked(
          call, runs_unless_empty ? last : AsDeclared(call, i + 1, last), 0,
          trips);
    } else {
      call.outputs[i] = runs ? last : inputs[i + 2];
      call.ranks_vary |= !call.outputs[i].shape && !call.outputs[i].obscure;
    }
  }
}

void InferScan(Call& call) {
  const int64_t scanned = call.Int("num_scan_inputs", 0);
  // The Scan of opset 8, with a batch axis, keeps the types that it declares.
  if (call.version < 9) return;
  if (scanned < 1 || std::cmp_greater(scanned, call.inputs.size())) {
    return call.Fail("num_scan_inputs does not fit the inputs");
  }
  const auto axis_of = [&](const char* attribute, size_t i) {
    const std::span<const int64_t> axes = call.Ints(attribute);
    return i < axes.size() ? axes[i] : 0;
  };
  const size_t carried = call.inputs.size() - scanned;
  Facts inputs;
  SymInt length;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    std::optional<Shape>& shape =
        inputs.emplace_back(Carried(call.in(i))).shape;
    if (i < carried || !shape) continue;
    const std::optional<size_t> axis =
        call.Axis(axis_of("scan_input_axes", i - carried), shape->size());
    if (!axis) return;
    length = call.Unify(length, (*shape)[*axis]);
    shape->erase(shape->begin() + *axis);
  }
  const std::optional<Facts> outputs = Iterate(call, inputs, 0, carried);
  if (!outputs) return;
  if (outputs->size() != call.outputs.size()) return call.Fail(kWrongOutputs);
  for (size_t i = 0; i < outputs->size(); ++i) {
    call.outputs[i] =
        i < carried ? inputs[i]
                    : Stacked(call, (*outputs)[i],
                              axis_of("scan_output_axes", i - carried), length);
  }
}

void InferSequenceMap(Call& call) {
  Facts inputs;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    inputs.push_back({.dtype = call.in(i).dtype, .shape = call.in(i).shape});
  }
  const std::optional<Facts> outputs = Iterate(call, inputs, 0, 0);
  if (!outputs) return;
  if (outputs->size() != call.outputs.size()) return call.Fail(kWrongOutputs);
  for (size_t i = 0; i < outputs->size(); ++i) {
    call.outputs[i] = {.kind = Type::Kind::kSequence,
                       .dtype = (*outputs)[i].dtype,
                       .shape = (*outputs)[i].shape};
  }
}

constexpr NamedRule kRules[] = {
    {"If", InferIf},
    {"Loop", InferLoop},
    {"Scan", InferScan},
    {"SequenceMap", InferSequenceMap},
};

}  // namespace

std::span<const NamedRule> ControlFlowRules() { return kRules; }

}  // namespace kerf::graph::onnx_reader
