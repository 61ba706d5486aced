// Runs rewrites until none applies.

#ifndef KERF_GRAPH_REWRITE_PASS_H_
#define KERF_GRAPH_REWRITE_PASS_H_

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/rewritten.h"

namespace kerf::rewrite {

struct Pass {
  std::string_view name;
  void (*run)(Draft& draft);
};

// Applies what `match` gives for each node of `op`, those that it adds aside.
void ForEach(Draft& draft, std::string_view op,
             std::optional<Edit> (*match)(Draft&, NodeId));

// Repeats each stage's passes until they change nothing, or ten times as ONNX
// Runtime does; so it is linear. `kept` is as Draft takes it.
absl::StatusOr<Rewritten> Rewrite(const graph::Graph& graph,
                                  std::span<const std::vector<Pass>> stages,
                                  std::vector<bool> kept = {});

}  // namespace kerf::rewrite

#endif  // KERF_GRAPH_REWRITE_PASS_H_
