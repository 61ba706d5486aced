#include "accel/runtimes/no_ops.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "graph/graph.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/pass.h"
#include "graph/type.h"

namespace kerf::runtimes {
namespace {

using rewrite::Draft;
using rewrite::Edit;
using rewrite::kNoValue;
using rewrite::NodeId;
using rewrite::ValueId;

// An output of the graph needs a node to make it, so only an Identity that can
// hand its name to the node before it may go.
std::optional<Edit> Bypass(const Draft& d, NodeId n, ValueId from) {
  const ValueId to = d.Out(n);
  // Of several inputs, ONNX Runtime can pass on only one that a node makes.
  if (from == kNoValue ||
      (d.node(n).inputs.size() > 1 && d.Maker(from) == rewrite::kNoNode) ||
      (d.IsOutput(to) &&
       !(d.Is(n, "Identity") && d.Next(d.Maker(from)) == n))) {
    return std::nullopt;
  }
  return Edit{.remove = {n}, .forward = {{to, from}}};
}

std::optional<Edit> BypassIf(bool idle, const Draft& d, NodeId n) {
  return idle ? Bypass(d, n, d.In(n, 0)) : std::nullopt;
}

std::optional<Edit> Identity(Draft& d, NodeId n) {
  return BypassIf(true, d, n);
}

std::optional<Edit> Dropout(Draft& d, NodeId n) {
  const ValueId mask = d.Out(n, 1), training = d.In(n, 2);
  return BypassIf(
      (mask == kNoValue || (d.CountReaders(mask) == 0 && !d.IsOutput(mask))) &&
          (training == kNoValue || d.Scalar(training) == 0),
      d, n);
}

std::optional<Edit> Cast(Draft& d, NodeId n) {
  const graph::DType from = d.type(d.In(n, 0)).dtype;
  if (from != graph::DType::kUnknown && from == d.type(d.Out(n)).dtype)
    return BypassIf(true, d, n);
  const auto readers = d.Readers(d.Out(n));
  return BypassIf(!readers.empty() &&
                      std::ranges::all_of(readers,
                                          [&](const auto& read) {
                                            return d.Is(read.first, "Shape");
                                          }),
                  d, n);
}

std::optional<Edit> Expand(Draft& d, NodeId n) {
  const graph::Literal* target = d.literal(d.In(n, 1));
  const auto& shape = d.type(d.In(n, 0)).shape;
  return BypassIf(target != nullptr && shape &&
                      target->ints.size() <= shape->size() &&
                      std::equal(target->ints.rbegin(), target->ints.rend(),
                                 shape->rbegin(),
                                 [](int64_t size, const graph::Dim& dim) {
                                   return size == 1 || size == dim.size;
                                 }),
                  d, n);
}

std::optional<Edit> Slice(Draft& d, NodeId n) {
  const auto all_are = [&](size_t input, int64_t wanted) {
    const graph::Literal* is = d.literal(d.In(n, input));
    return is != nullptr &&
           std::ranges::count(is->ints, wanted) == std::ssize(is->ints);
  };
  return BypassIf(all_are(1, 0) && all_are(2, INT64_MAX) &&
                      (d.In(n, 3) == kNoValue || d.IsWeight(d.In(n, 3))) &&
                      (d.In(n, 4) == kNoValue || all_are(4, 1)),
                  d, n);
}

// x + 0, x - 0, x * 1 and x / 1, unless the constant adds dimensions.
std::optional<Edit> Arithmetic(Draft& d, NodeId n) {
  const double neutral = d.Is(n, "Add") || d.Is(n, "Sub") ? 0 : 1;
  const bool commutes = d.Is(n, "Add") || d.Is(n, "Mul");
  for (int side = commutes ? 0 : 1; side < 2; ++side) {
    const ValueId constant = d.In(n, side), x = d.In(n, 1 - side);
    if (d.Scalar(constant) == neutral && d.Rank(constant) <= d.Rank(x))
      return Bypass(d, n, x);
  }
  return std::nullopt;
}

}  // namespace

void RemoveNoOps(Draft& draft) {
  ForEach(draft, "Identity", Identity);
  ForEach(draft, "Dropout", Dropout);
  ForEach(draft, "Cast", Cast);
  ForEach(draft, "Expand", Expand);
  ForEach(draft, "Slice", Slice);
  for (const char* op : {"Add", "Sub", "Mul", "Div"})
    ForEach(draft, op, Arithmetic);
}

}  // namespace kerf::runtimes
