#include "accel/runtimes/neighbours.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/pass.h"
#include "graph/type.h"

namespace kerf::runtimes {
namespace {

using rewrite::Draft;
using rewrite::Edit;
using rewrite::kNoNode;
using rewrite::kNoValue;
using rewrite::Node;
using rewrite::NodeId;
using rewrite::ValueId;

// `into` takes over `absorbed`.
Edit Absorb(NodeId into, NodeId absorbed, Node result) {
  return {.remove = {into, absorbed}, .add = {std::move(result)}};
}

std::optional<Edit> DivMul(Draft& d, NodeId div) {
  const NodeId mul = d.Next(div, "Mul");
  if (mul == kNoNode || d.Scalar(d.In(div, 0)) != 1) return std::nullopt;
  return Absorb(
      div, mul,
      {"Div", {d.Other(mul, d.Out(div)), d.In(div, 1)}, {d.Out(mul)}});
}

std::optional<Edit> ReluClip(Draft& d, NodeId relu) {
  const NodeId clip = d.Next(relu, "Clip");
  if (d.In(clip, 0) != d.Out(relu) ||
      (d.In(clip, 1) != kNoValue && !d.IsWeight(d.In(clip, 1))))
    return std::nullopt;
  Node fused = d.node(clip);
  fused.inputs[0] = d.In(relu, 0);
  return Absorb(clip, relu, std::move(fused));
}

std::optional<Edit> NotWhere(Draft& d, NodeId negation) {
  const auto readers = d.Readers(d.Out(negation));
  if (readers.empty() || d.IsOutput(d.Out(negation))) return std::nullopt;
  Edit edit = {.remove = {negation}};
  for (const auto& [where, input] : readers) {
    if (!d.Is(where, "Where") || input != 0 || d.In(where, 2) == kNoValue)
      return std::nullopt;
    edit.rewire.insert(edit.rewire.end(), {{where, 0, d.In(negation, 0)},
                                           {where, 1, d.In(where, 2)},
                                           {where, 2, d.In(where, 1)}});
  }
  return edit;
}

std::optional<Edit> TransposeGemm(Draft& d, NodeId gemm) {
  for (const int side : {0, 1}) {
    const NodeId transpose = d.PrivateMaker(d.In(gemm, side), "Transpose");
    const std::span<const int64_t> perm = d.Ints(transpose, "perm");
    if (transpose == kNoNode || (!perm.empty() && perm[0] == 0)) continue;
    const char* flag = side == 0 ? "transA" : "transB";
    Node fused = d.node(gemm);
    fused.inputs[side] = d.In(transpose, 0);
    fused.attributes.insert(fused.attributes.begin(),
                            {flag, int64_t{d.Int(gemm, flag, 0) == 0}});
    return Absorb(gemm, transpose, std::move(fused));
  }
  return std::nullopt;
}

std::optional<Edit> Transposes(Draft& d, NodeId second) {
  const NodeId first = d.Maker(d.In(second, 0), "Transpose");
  const std::span<const int64_t> inner = d.Ints(first, "perm"),
                                 outer = d.Ints(second, "perm");
  if (inner.empty() || inner.size() != outer.size() ||
      d.In(first, 0) == kNoValue)
    return std::nullopt;
  std::vector<int64_t> perm;
  for (const int64_t axis : outer) {
    if (axis < 0 || axis >= std::ssize(inner)) return std::nullopt;
    perm.push_back(inner[axis]);
  }
  if (std::ranges::is_sorted(perm) && !d.IsOutput(d.Out(second)))
    return Edit{.remove = {second},
                .forward = {{d.Out(second), d.In(first, 0)}}};
  return Edit{.remove = {second},
              .add = {{"Transpose",
                       {d.In(first, 0)},
                       {d.Out(second)},
                       kNoNode,
                       {{"perm", perm}}}}};
}

// Whether `v` is a weight with one number for each channel of what `conv`
// makes.
bool IsPerChannel(const Draft& d, ValueId v, NodeId conv) {
  const auto &shape = d.type(v).shape, &filters = d.type(d.In(conv, 1)).shape;
  if (!d.IsWeight(v) || !shape || !filters || filters->size() < 3) return false;
  const int64_t axis = std::ssize(*shape) - std::ssize(*filters) + 1;
  return (axis == 0 || axis == 1) && (*shape)[axis] == (*filters)[0] &&
         d.type(v).elements() == (*filters)[0].size;
}

std::optional<Edit> AfterConv(Draft& d, NodeId conv) {
  const NodeId next = d.Next(conv);
  const ValueId bias = d.In(conv, 2), operand = d.In(next, 1);
  if (d.In(next, 0) != d.Out(conv) || !d.IsWeight(d.In(conv, 1)) ||
      (bias != kNoValue && !d.IsWeight(bias)) || d.IsOutput(d.Out(next))) {
    return std::nullopt;
  }
  const bool scales =
      d.Is(next, "Mul") && (IsPerChannel(d, operand, conv) ||
                            (d.IsWeight(operand) && d.Rank(operand) == 0));
  const bool shifts = d.Is(next, "Add") && IsPerChannel(d, operand, conv);
  const bool normalizes =
      d.Is(next, "BatchNormalization") && d.node(next).outputs.size() == 1 &&
      std::ranges::all_of(std::span(d.node(next).inputs).subspan(1),
                          [&](ValueId v) { return d.IsWeight(v); });
  if (!scales && !shifts && !normalizes) return std::nullopt;
  Node fused = d.node(conv);
  fused.outputs = {d.Out(next)};
  if (graph::Type filters = d.type(d.In(conv, 1));
      bias == kNoValue && !scales && filters.shape) {
    filters.shape->resize(1);
    fused.inputs.resize(2);
    fused.inputs.push_back(d.NewWeight(std::move(filters), std::nullopt));
  }
  return Absorb(conv, next, std::move(fused));
}

std::optional<Edit> PadBefore(Draft& d, NodeId pad) {
  const NodeId next = d.Next(pad);
  const graph::Literal* given = d.literal(d.In(pad, 1));
  const std::span<const int64_t> pads =
      given ? given->ints : d.Ints(pad, "pads");
  const std::string_view mode = d.Text(pad, "mode"),
                         automatic = d.Text(next, "auto_pad");
  const size_t rank = pads.size() / 2;
  if (!(d.Is(next, "Conv") || d.Is(next, "MaxPool") ||
        d.Is(next, "AveragePool")) ||
      d.In(next, 0) != d.Out(pad) || d.node(next).outputs.size() != 1 ||
      !(mode.empty() || mode == "constant") ||
      !(automatic.empty() || automatic == "NOTSET") ||
      (d.In(pad, 2) != kNoValue && d.Scalar(d.In(pad, 2)) != 0) ||
      d.In(pad, 3) != kNoValue || rank < 3 || std::ranges::min(pads) < 0 ||
      (pads[0] | pads[1] | pads[rank] | pads[rank + 1]) != 0) {
    return std::nullopt;
  }
  const std::span<const int64_t> own = d.Ints(next, "pads");
  Node fused = d.node(next);
  if (d.Is(next, "AveragePool")) {
    if (d.Int(next, "count_include_pad", 0) == 0 && !own.empty() &&
        std::ranges::max(own) > 0)
      return std::nullopt;
    fused.attributes = {{"count_include_pad", int64_t{1}}};
  }
  std::vector<int64_t> sum(own.begin(), own.end());
  sum.resize(2 * (rank - 2));
  for (size_t i = 0; i < sum.size(); ++i)
    sum[i] = graph::SaturatingAdd(sum[i], pads[i < rank - 2 ? i + 2 : i + 4]);
  fused.attributes.insert(fused.attributes.begin(), {"pads", std::move(sum)});
  fused.inputs[0] = d.In(pad, 0);
  return Absorb(next, pad, std::move(fused));
}

}  // namespace

void FusePairs(Draft& draft) {
  ForEach(draft, "Div", DivMul);
  ForEach(draft, "Relu", ReluClip);
  ForEach(draft, "Not", NotWhere);
  ForEach(draft, "Gemm", TransposeGemm);
  ForEach(draft, "Transpose", Transposes);
}

void FuseIntoConv(Draft& draft) {
  ForEach(draft, "Conv", AfterConv);
  ForEach(draft, "Pad", PadBefore);
}

}  // namespace kerf::runtimes
