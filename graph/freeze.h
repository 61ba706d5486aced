// ONNX Runtime gives some Reshapes a constant target, and deletes the nodes
// that worked it out. Those are constants to a plan, and cause no cut. A split
// still computes them, with copies of what lies between them and a Shape.

#ifndef KERF_GRAPH_FREEZE_H_
#define KERF_GRAPH_FREEZE_H_

#include <cstdint>
#include <optional>
#include <span>

#include "graph/graph.h"

namespace kerf::graph {

enum class Fate : uint8_t {
  kDeleted,
  kMerged,  // Another node does its work, if a node that runs reads it.
  kRuns,
  kPinned,  // It runs where the user says, so it is never copied.
};

// `graph`, with the same ids, and with those of the deleted nodes constant
// that lead only to a Reshape's target, by a few pure steps. That Reshape then
// runs after each Shape behind its target. Absent if there is none. Linear.
std::optional<Graph> Frozen(const Graph& graph, std::span<const Fate> fates);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_FREEZE_H_
