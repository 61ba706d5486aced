#include "graph/rewrite/pass.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/rewritten.h"

namespace kerf::rewrite {

void ForEach(Draft& draft, std::string_view op,
             std::optional<Edit> (*match)(Draft&, NodeId)) {
  const std::vector<NodeId>& nodes = draft.nodes_of(op);
  for (size_t i = 0, end = nodes.size(); i < end; ++i) {
    if (draft.Out(nodes[i]) == kNoValue) continue;
    if (std::optional<Edit> edit = match(draft, nodes[i]))
      draft.Apply(*std::move(edit));
  }
}

absl::StatusOr<Rewritten> Rewrite(const graph::Graph& graph,
                                  std::span<const std::vector<Pass>> stages,
                                  std::vector<bool> kept) {
  constexpr int kMostRounds = 10;
  Draft draft(graph, std::move(kept));
  for (const std::vector<Pass>& passes : stages) {
    int64_t before = -1;
    for (int round = 0; round < kMostRounds && before != draft.num_edits();
         ++round) {
      before = draft.num_edits();
      for (const Pass& pass : passes) {
        draft.Begin(pass.name);
        pass.run(draft);
      }
    }
  }
  return std::move(draft).Finish();
}

}  // namespace kerf::rewrite
