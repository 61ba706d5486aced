#include "accel/runtimes/layer_norm.h"

#include <cstdint>
#include <optional>
#include <span>

#include "graph/graph.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/pass.h"

namespace kerf::runtimes {
namespace {

using rewrite::Draft;
using rewrite::Edit;
using rewrite::kNoNode;
using rewrite::kNoValue;
using rewrite::NodeId;
using rewrite::ValueId;

// The first of the trailing axes that `mean` reduces, from the end; else 0.
int64_t FirstAxis(const Draft& d, NodeId mean) {
  const graph::Literal* given = d.literal(d.In(mean, 1));
  const std::span<const int64_t> axes =
      given ? given->ints : d.Ints(mean, "axes");
  const int rank = d.Rank(d.In(mean, 0));
  int64_t wanted = -std::ssize(axes);
  for (const int64_t axis : axes) {
    if (axis != wanted && (rank < 0 || axis != wanted + rank)) return 0;
    ++wanted;
  }
  return d.Int(mean, "keepdims", 1) == 1 ? -std::ssize(axes) : 0;
}

std::optional<Edit> Match(Draft& d, NodeId root) {
  const NodeId guard = d.PrivateMaker(d.In(root, 0), "Add");
  const NodeId variance = d.PrivateMaker(d.In(guard, 0), "ReduceMean");
  const NodeId square = d.PrivateMaker(d.In(variance, 0), "Pow");
  const NodeId div = d.Next(root, "Div");
  const ValueId centred = d.In(square, 0);
  const NodeId sub = d.Maker(centred, "Sub");
  const NodeId mean = d.PrivateMaker(d.In(sub, 1), "ReduceMean");
  const NodeId mul = d.Next(div, "Mul"), add = d.Next(mul, "Add");
  const ValueId x = d.In(mean, 0), scale = d.Other(mul, d.Out(div)),
                bias = d.Other(add, d.Out(mul));
  const std::optional<double> epsilon = d.Scalar(d.In(guard, 1));
  const int64_t axis = FirstAxis(d, mean);
  if (x == kNoValue || x != d.In(sub, 0) || d.In(div, 0) != centred ||
      d.CountReaders(centred) != 2 || d.IsOutput(centred) ||
      d.Scalar(d.In(square, 1)) != 2 || !epsilon || axis == 0 ||
      axis != FirstAxis(d, variance) || d.Rank(scale) != -axis ||
      d.Rank(bias) != -axis) {
    return std::nullopt;
  }
  return Edit{
      .remove = {mean, sub, square, variance, guard, root, div, mul, add},
      .add = {{"LayerNormalization",
               {x, scale, bias},
               {d.Out(add)},
               kNoNode,
               {{"axis", axis}, {"epsilon", *epsilon}}}}};
}

}  // namespace

void FuseLayerNorm(Draft& draft) { ForEach(draft, "Sqrt", Match); }

void FuseLayerNormIfFixed(Draft& draft) {
  ForEach(draft, "Sqrt", [](Draft& d, NodeId n) {
    return d.type(d.Out(n)).is_static() ? Match(d, n) : std::nullopt;
  });
}

}  // namespace kerf::runtimes
