#include "accel/runtimes/gelu.h"

#include <cmath>
#include <numbers>
#include <optional>

#include "graph/rewrite/draft.h"
#include "graph/rewrite/pass.h"

namespace kerf::runtimes {
namespace {

using rewrite::Draft;
using rewrite::Edit;
using rewrite::kNoValue;
using rewrite::NodeId;
using rewrite::ValueId;

bool IsNear(const Draft& d, ValueId v, double wanted) {
  const std::optional<double> is = d.Scalar(v);
  return is && std::abs(*is - wanted) < 1e-3;  // As float16 rounds.
}

std::optional<Edit> Match(Draft& d, NodeId erf) {
  const NodeId div = d.PrivateMaker(d.In(erf, 0), "Div");
  const NodeId add = d.Next(erf, "Add"), mul = d.Next(add, "Mul");
  const ValueId x = d.In(div, 0), factor = d.Other(mul, d.Out(add));
  if (x == kNoValue || !IsNear(d, d.In(div, 1), std::numbers::sqrt2) ||
      !IsNear(d, d.Other(add, d.Out(erf)), 1)) {
    return std::nullopt;
  }
  const bool halves_last = factor == x;
  const NodeId half =
      halves_last ? d.Next(mul, "Mul") : d.PrivateMaker(factor, "Mul");
  if (!IsNear(d, d.Other(half, halves_last ? d.Out(mul) : x), 0.5))
    return std::nullopt;
  return Edit{.remove = {erf, div, add, mul, half},
              .add = {{"Gelu", {x}, {d.Out(halves_last ? half : mul)}}}};
}

}  // namespace

void FuseGelu(Draft& draft) { ForEach(draft, "Erf", Match); }

void FuseGeluIfFixed(Draft& draft) {
  ForEach(draft, "Erf", [](Draft& d, NodeId n) {
    return d.type(d.Out(n)).is_static() ? Match(d, n) : std::nullopt;
  });
}

}  // namespace kerf::runtimes
