#include "graph/pt2/effects.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/graph.h"
#include "graph/pt2/operators.h"
#include "graph/pt2/program.h"
#include "graph/topology.h"
#include "graph/type.h"

namespace kerf::graph::pt2 {
namespace {

// Union-find with path halving.
ValueId Root(std::vector<ValueId>& parent, ValueId v) {
  while (parent[v] != v) v = parent[v] = parent[parent[v]];
  return v;
}

std::vector<ValueId> Reads(const Call& call) {
  std::vector<ValueId> reads;
  for (const Argument& argument : call.arguments) {
    for (const ValueId v : argument.values) {
      if (v != kNoValue) reads.push_back(v);
    }
  }
  return reads;
}

// Adds what `body` does to the operands and outputs of `call`.
void AddBody(const Call& call, const Function& body, const Effects& inner,
             Behaviour& behaviour) {
  behaviour.sequenced |= inner.sequenced;
  const std::vector<ValueId> operands = OperandsOfBody(call, body);
  if (operands.size() != body.inputs.size()) {
    const bool writes = std::ranges::any_of(body.inputs, [&](ValueId v) {
      return v != kNoValue && inner.written[v];
    });
    if (writes) behaviour.writes = Reads(call);
    return;
  }
  absl::flat_hash_map<ValueId, ValueId> outer_of_memory;
  const auto link = [&](ValueId inside, ValueId outside) {
    if (inside == kNoValue || outside == kNoValue) return;
    const auto [at, fresh] =
        outer_of_memory.try_emplace(inner.memory[inside], outside);
    if (!fresh) behaviour.aliases.emplace_back(at->second, outside);
  };
  for (size_t i = 0; i < operands.size(); ++i) {
    link(body.inputs[i], operands[i]);
    if (body.inputs[i] != kNoValue && operands[i] != kNoValue &&
        inner.written[body.inputs[i]]) {
      behaviour.writes.push_back(operands[i]);
    }
  }
  if (body.outputs.size() != call.outputs.size()) return;  // A loop's test.
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    link(body.outputs[i], call.outputs[i]);
  }
}

// Arithmetic on sizes is the same in every mode.
bool DependsOnMode(const Function& function, const std::vector<ValueId>& reads,
                   const Call& call) {
  const auto is_tensor = [&](ValueId v) {
    return v != kNoValue && function.values[v].type.kind != Type::Kind::kScalar;
  };
  return std::ranges::any_of(call.outputs, is_tensor) ||
         (!call.op.starts_with("aten.sym_") &&
          std::ranges::any_of(reads, is_tensor));
}

// A read follows the last write to its memory, and a write follows that and
// every read since. A mode is such a memory, which a switch writes.
void Order(const Function& function, const std::vector<Behaviour>& behaviours,
           Effects& effects) {
  struct History {
    int32_t last_write = kNoNode;
    std::vector<int32_t> reads;
  };
  absl::flat_hash_map<ValueId, History> histories;
  std::vector<int32_t> producer(function.values.size(), kNoNode);
  // The latest call that is known to follow each one.
  std::vector<int32_t> followed_by(function.calls.size(), kNoNode);
  int32_t last_sequenced = kNoNode;
  History mode;
  const bool has_modes = std::ranges::any_of(behaviours, &Behaviour::switches);
  for (int32_t n = 0; std::cmp_less(n, function.calls.size()); ++n) {
    const Call& call = function.calls[n];
    const Behaviour& behaviour = behaviours[n];
    const std::vector<ValueId> reads =
        ChecksNoElements(call) ? std::vector<ValueId>() : Reads(call);
    for (const ValueId v : reads) {
      if (producer[v] != kNoNode) followed_by[producer[v]] = n;
    }
    const auto follow = [&](int32_t earlier) {
      if (earlier == kNoNode || earlier == n || followed_by[earlier] == n)
        return;
      followed_by[earlier] = n;
      effects.after.items.push_back(earlier);
    };
    const auto read = [&](History& history) {
      follow(history.last_write);
      history.reads.push_back(n);
    };
    const auto write = [&](History& history) {
      std::ranges::for_each(history.reads, follow);
      history = {.last_write = n};
    };
    for (const ValueId v : reads) {
      if (effects.written[v]) read(histories[effects.memory[v]]);
    }
    for (const ValueId v : behaviour.writes)
      write(histories[effects.memory[v]]);
    if (behaviour.switches) {
      write(mode);
    } else if (has_modes && DependsOnMode(function, reads, call)) {
      read(mode);
    }
    if (behaviour.sequenced) follow(std::exchange(last_sequenced, n));
    effects.after.EndRow();
    effects.impure.push_back(behaviour.sequenced || !behaviour.writes.empty());
    for (const ValueId v : call.outputs) {
      if (v != kNoValue) producer[v] = n;
    }
  }
  effects.sequenced = last_sequenced != kNoNode;
}

}  // namespace

std::vector<ValueId> OperandsOfBody(const Call& call, const Function& body) {
  std::vector<ValueId> operands;
  for (const Argument& argument : call.arguments) {
    if (argument.keyword) continue;
    const size_t end = operands.size() + argument.size;
    operands.insert(operands.end(), argument.values.begin(),
                    argument.values.end());
    operands.resize(end, kNoValue);
  }
  if (operands.size() < body.inputs.size()) return {};
  operands.erase(operands.begin(),
                 operands.end() - static_cast<ptrdiff_t>(body.inputs.size()));
  return operands;
}

Effects FindEffects(const Function& function, bool decomposed) {
  Effects effects;
  std::vector<ValueId>& memory = effects.memory;
  memory.resize(function.values.size());
  std::iota(memory.begin(), memory.end(), 0);
  const auto join = [&](std::pair<ValueId, ValueId> pair) {
    const ValueId root = Root(memory, pair.second);
    memory[Root(memory, pair.first)] = root;
  };
  std::ranges::for_each(function.shared, join);
  std::vector<Behaviour> behaviours;
  behaviours.reserve(function.calls.size());
  for (const Call& call : function.calls) {
    Behaviour& behaviour =
        behaviours.emplace_back(BehaviourOf(function, call, decomposed));
    for (const Function& body : call.bodies) {
      effects.bodies.items.push_back(FindEffects(body, decomposed));
      AddBody(call, body, effects.bodies.items.back(), behaviour);
    }
    effects.bodies.EndRow();
    std::ranges::for_each(behaviour.aliases, join);
  }
  effects.written.resize(memory.size());
  for (const Behaviour& behaviour : behaviours) {
    for (const ValueId v : behaviour.writes)
      effects.written[Root(memory, v)] = true;
  }
  for (ValueId v = 0; std::cmp_less(v, memory.size()); ++v) {
    memory[v] = Root(memory, v);
    effects.written[v] = effects.written[memory[v]];
  }
  Order(function, behaviours, effects);
  return effects;
}

}  // namespace kerf::graph::pt2
