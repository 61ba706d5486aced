#include "accel/runtimes/constants.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/graph.h"
#include "graph/rewrite/draft.h"

namespace kerf::runtimes {
namespace {

using rewrite::Draft;
using rewrite::kNoValue;
using rewrite::NodeId;
using rewrite::ValueId;

bool Folds(const Draft& d, NodeId n) {
  const rewrite::Node& node = d.node(n);
  const graph::Graph& file = d.original();
  if (node.op.empty() || node.op == "DequantizeLinear" || node.inputs.empty() ||
      (node.like != rewrite::kNoNode &&
       (file.is_impure(node.like) || !file.bodies(node.like).empty()))) {
    return false;
  }
  return std::ranges::all_of(
             node.inputs,
             [&](ValueId v) { return v == kNoValue || d.IsWeight(v); }) &&
         std::ranges::none_of(node.outputs,
                              [&](ValueId v) { return d.IsOutput(v); });
}

}  // namespace

void FoldConstants(Draft& draft) {
  for (NodeId n = 0; n < draft.num_nodes(); ++n) {
    if (!draft.has(n) || !Folds(draft, n)) continue;
    rewrite::Edit edit = {.remove = {n}};
    for (const ValueId v : draft.node(n).outputs) {
      if (v != kNoValue)
        edit.forward.emplace_back(v,
                                  draft.NewWeight(draft.type(v), std::nullopt));
    }
    draft.Apply(std::move(edit));
  }
}

}  // namespace kerf::runtimes
