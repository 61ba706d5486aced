// The order that a program's writes, draws and modes impose on its calls.

#ifndef KERF_GRAPH_PT2_EFFECTS_H_
#define KERF_GRAPH_PT2_EFFECTS_H_

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "graph/pt2/program.h"
#include "graph/topology.h"

namespace kerf::graph::pt2 {

// Any order of a function's calls that respects its data edges and `after`
// gives the same numbers, provided that only its `shared` inputs share memory.
struct Effects {
  // By call: earlier calls that must run first, less those that feed it.
  Rows<int32_t> after;
  // By call: it writes, draws or acts on the world.
  std::vector<bool> impure;
  // By value: the one that stands for all that may share memory with it.
  std::vector<ValueId> memory;
  // By value: whether anything writes to that memory.
  std::vector<bool> written;
  bool sequenced = false;
  // Of each call's bodies.
  Rows<Effects> bodies;
};

// Takes nearly linear time, and makes at most two edges for each operand and
// three for each call.
Effects FindEffects(const Function& function, bool decomposed);

// The operand of `call` that each input of `body` stands for: torch passes them
// last, in order. Empty if they do not line up.
std::vector<ValueId> OperandsOfBody(const Call& call, const Function& body);

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_EFFECTS_H_
