#include "graph/pt2/operators.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "graph/graph.h"
#include "graph/ops/table.h"
#include "graph/pt2/program.h"
#include "graph/type.h"

namespace kerf::graph::pt2 {
namespace {

constexpr std::string_view kStatistics[] = {"running_max", "running_mean",
                                            "running_min", "running_var",
                                            "scale",       "zero_point"};
// Any other tensor that an overload takes by keyword is an out= argument.
constexpr std::string_view kReadKeywords[] = {
    "alibi_slopes", "atol",   "bias",    "input",  "lengths",
    "offsets",      "other",  "rtol",    "scales", "self",
    "seqused_k",    "sorter", "spacing", "weight", "zero_points"};

template <typename Names>
bool Has(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != std::ranges::end(names);
}

// Absent if the call leaves the argument at its default.
std::optional<bool> IsOn(const Call& call, std::string_view name) {
  const Argument* argument = call.Find(name);
  if (argument == nullptr) return std::nullopt;
  if (!argument->constant) return true;
  if (const auto* n = std::get_if<int64_t>(&*argument->constant))
    return *n != 0;
  if (const auto* x = std::get_if<double>(&*argument->constant)) return *x != 0;
  return true;
}

// The tensors and objects, not the numbers, of the arguments that pass `test`.
template <typename Test>
std::vector<ValueId> Operands(const Function& function, const Call& call,
                              const Test& test) {
  std::vector<ValueId> operands;
  for (const Argument& argument : call.arguments) {
    if (argument.values.empty() || !test(argument)) continue;
    for (const ValueId v : argument.values) {
      if (v != kNoValue &&
          function.values[v].type.kind != Type::Kind::kScalar) {
        operands.push_back(v);
      }
    }
  }
  return operands;
}

// The sources and the outputs may all be one memory.
void AliasAll(const Call& call, const std::vector<ValueId>& sources,
              Behaviour& behaviour) {
  if (sources.empty()) return;
  for (const std::vector<ValueId>* values : {&sources, &call.outputs}) {
    for (const ValueId v : *values) {
      if (v != kNoValue) behaviour.aliases.emplace_back(v, sources[0]);
    }
  }
}

// Pairs each output with its own source if they are as many; else with all.
void Alias(const Call& call, const std::vector<ValueId>& sources,
           Behaviour& behaviour) {
  if (sources.size() != call.outputs.size()) {
    if (!call.outputs.empty()) AliasAll(call, sources, behaviour);
    return;
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (call.outputs[i] == kNoValue) continue;
    behaviour.aliases.emplace_back(call.outputs[i], sources[i]);
  }
}

// A conversion returns its input only if it has nothing to convert.
bool Converts(const Function& function, const Call& call, ValueId input) {
  if (call.outputs.size() != 1 || call.outputs[0] == kNoValue) return false;
  const Type& from = function.values[input].type;
  const Type& to = function.values[call.outputs[0]].type;
  return from.dtype != to.dtype || from.device != to.device;
}

bool ReturnsATensor(const Function& function, const Call& call) {
  return std::ranges::any_of(call.outputs, [&](ValueId v) {
    return v != kNoValue && function.values[v].type.kind != Type::Kind::kScalar;
  });
}

}  // namespace

bool ChecksNoElements(const Call& call) {
  return call.row.Has(ops::kAsserts) &&
         !call.op.starts_with("aten._assert_async");
}

Behaviour BehaviourOf(const Function& function, const Call& call,
                      bool decomposed) {
  Behaviour behaviour;
  const ops::Row& row = call.row;
  if (row.Has(ops::kAsserts) || call.op.starts_with("torch.sym") ||
      call.op.starts_with("torch._sym") || !call.bodies.empty()) {
    return behaviour;
  }
  const std::string_view packet = ops::WithoutOverload(call.op);
  const std::string_view space = packet.substr(0, packet.find('.'));
  const std::string_view overload =
      std::string_view(call.op).substr(packet.size());
  const bool in_place = row.Has(ops::kInPlace);
  std::string_view name = packet.substr(packet.find('.') + 1);
  if (in_place) name.remove_suffix(1);
  const bool active = row.Has(ops::kDraws | ops::kUpdatesStatistics) &&
                      ops::IsActive(call.op, [&](std::string_view key) {
                        return IsOn(call, key);
                      });
  const auto operands = [&](const auto& test) {
    return Operands(function, call, test);
  };
  const auto any = [](const Argument&) { return true; };
  const auto first = [&](const Argument& a) {
    return &a == call.arguments.data();
  };
  const auto write = [&](const std::vector<ValueId>& values) {
    behaviour.writes.insert(behaviour.writes.end(), values.begin(),
                            values.end());
  };

  if (in_place || row.Has(ops::kAliasesFirst)) {
    const std::vector<ValueId> self = operands(first);
    const bool copies = (name == "to" || name == "type_as") &&
                        self.size() == 1 && Converts(function, call, self[0]);
    if (!copies) Alias(call, self, behaviour);
    // These two change only what autograd knows.
    if (in_place && name != "detach" && name != "requires_grad") write(self);
  }
  if (row.Has(ops::kAliasesAny)) {
    const std::vector<ValueId> all = operands(any);
    // An einsum of several tensors always computes.
    if (name != "einsum" || all.size() == 1) AliasAll(call, all, behaviour);
  }
  if (!overload.empty() && overload != ".default") {
    const std::vector<ValueId> out = operands([&](const Argument& a) {
      return a.keyword ? !Has(kReadKeywords, a.name)
                       : overload == ".out" && a.name == "output";
    });
    write(out);
    Alias(call, out, behaviour);
  }
  if (row.Has(ops::kUpdatesStatistics) && active) {
    write(operands([](const Argument& a) { return Has(kStatistics, a.name); }));
  }
  if (row.Has(ops::kWritesAll)) write(operands(any));
  behaviour.sequenced = row.Has(ops::kDraws) && active;

  const bool higher_order = space == "higher_order";
  const bool unknown = !row.Has(ops::kComputes | ops::kFunctional);
  // Export keeps the Python functions that enter and leave a mode.
  behaviour.switches = space == "torch" && !ReturnsATensor(function, call);
  // Ranks must make their collectives in one order.
  behaviour.sequenced |= behaviour.switches || (unknown && higher_order) ||
                         absl::StrContains(space, "c10d");

  const bool returns = std::ranges::any_of(
      call.outputs, [](ValueId v) { return v != kNoValue; });
  if (!returns && (unknown || behaviour.writes.empty())) {
    // It is there for its effect.
    behaviour.sequenced = true;
    write(operands(any));
  } else if (unknown && !decomposed) {
    std::vector<ValueId> exposed = operands(any);
    std::erase_if(exposed, [&](ValueId v) {
      return function.values[v].role == Value::Role::kParameter;
    });
    write(exposed);
    if (ReturnsATensor(function, call)) AliasAll(call, exposed, behaviour);
  }
  return behaviour;
}

}  // namespace kerf::graph::pt2
