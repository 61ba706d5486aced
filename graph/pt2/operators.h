// What a call does besides computing its outputs. A .pt2 file holds no operator
// schemas, so it asks graph/ops; python/tests/pt2 holds it to torch's schemas.

#ifndef KERF_GRAPH_PT2_OPERATORS_H_
#define KERF_GRAPH_PT2_OPERATORS_H_

#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/pt2/program.h"

namespace kerf::graph::pt2 {

// It may claim too much, never too little.
struct Behaviour {
  std::vector<ValueId> writes;
  // Pairs of values that may share memory afterwards.
  std::vector<std::pair<ValueId, ValueId>> aliases;
  // It draws random numbers or acts on the world, so it keeps its place among
  // all calls that do.
  bool sequenced = false;
  // It changes how later calls behave, as entering a vmap does, so nothing may
  // cross it. Such a call is sequenced too.
  bool switches = false;
};

// Bodies are not looked at. In a program that is not `decomposed`, a custom
// operator may write to, or return a view of, anything but a parameter.
Behaviour BehaviourOf(const Function& function, const Call& call,
                      bool decomposed);

// Only checks numbers or a tensor's type, and so needs no ordering edges.
bool ChecksNoElements(const Call& call);

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_OPERATORS_H_
