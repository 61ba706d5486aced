#include "accel/runtimes/qnn_fusions.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/rewrite/draft.h"
#include "graph/rewrite/pass.h"
#include "graph/type.h"

namespace kerf::runtimes {
namespace {

using rewrite::Draft;
using rewrite::Edit;
using rewrite::kNoNode;
using rewrite::NodeId;
using rewrite::ValueId;

// The step beside `v`, past a pair of quantise steps, which join `passed`.
NodeId MakerPastPair(const Draft& d, ValueId v, std::vector<NodeId>& passed) {
  const NodeId dq = d.PrivateMaker(v, "DequantizeLinear");
  const NodeId q = d.PrivateMaker(d.In(dq, 0), "QuantizeLinear");
  if (q != kNoNode) passed.insert(passed.end(), {dq, q});
  return d.PrivateMaker(q == kNoNode ? v : d.In(q, 0), "Reshape");
}

NodeId NextPastPair(const Draft& d, NodeId n, std::vector<NodeId>& passed) {
  const NodeId q = d.Next(n, "QuantizeLinear"),
               dq = d.Next(q, "DequantizeLinear");
  if (dq != kNoNode) passed.insert(passed.end(), {q, dq});
  return d.Next(dq == kNoNode ? n : dq, "Reshape");
}

std::optional<Edit> Rank6(Draft& d, NodeId transpose) {
  constexpr std::array<int64_t, 6> kSpaceToDepth[] = {{0, 3, 5, 1, 2, 4},
                                                      {0, 1, 3, 5, 2, 4}};
  const auto& shape = d.type(d.In(transpose, 0)).shape;
  const std::span<const int64_t> perm = d.Ints(transpose, "perm");
  if (!shape || shape->size() != 6 || perm.size() != 6) return std::nullopt;
  Edit edit = {.remove = {transpose}};
  const NodeId before = MakerPastPair(d, d.In(transpose, 0), edit.remove);
  const NodeId after = NextPastPair(d, transpose, edit.remove);
  bool lowers = d.Rank(d.Out(after)) == 4 &&
                std::ranges::any_of(kSpaceToDepth, [&](const auto& known) {
                  return std::ranges::equal(known, perm);
                });
  std::vector<int64_t> sizes;
  for (int i = 0; i < 6; ++i) {
    sizes.push_back((*shape)[i].size);
    lowers |= sizes[i] == 1 && perm[i] == i;
  }
  if (!lowers || !d.type(d.In(transpose, 0)).is_static() ||
      !d.IsWeight(d.In(before, 1)) || !d.IsWeight(d.In(after, 1)))
    return std::nullopt;
  edit.remove.insert(edit.remove.end(), {before, after});
  edit.add = {{"Transpose",
               {d.In(before, 0)},
               {d.Out(after)},
               kNoNode,
               {{"through", std::move(sizes)}}}};
  return edit;
}

// As torch exports an unfold.
std::optional<Edit> Unfold(Draft& d, NodeId transpose) {
  const NodeId gather = d.PrivateMaker(d.In(transpose, 0), "Gather"),
               reshape = d.Next(transpose, "Reshape");
  const std::span<const int64_t> perm = d.Ints(transpose, "perm");
  if (perm.size() != 6 || perm[0] != 0 || perm[1] != 1 || perm[2] != 2 ||
      d.Rank(d.In(gather, 0)) != 5 || d.Int(gather, "axis", 0) != 4 ||
      !d.IsWeight(d.In(gather, 1)) || !d.IsWeight(d.In(reshape, 1)) ||
      !d.type(d.Out(gather)).is_static()) {
    return std::nullopt;
  }
  return Edit{.remove = {transpose, gather, reshape},
              .add = {{"Transpose", {d.In(gather, 0)}, {d.Out(reshape)}}}};
}

std::optional<Edit> Product(Draft& d, NodeId product) {
  const NodeId quantize = d.Maker(d.In(product, 0), "DynamicQuantizeLinear");
  const NodeId cast = d.Next(product, "Cast"), scale = d.Next(cast, "Mul");
  const NodeId scales = d.PrivateMaker(d.Other(scale, d.Out(cast)), "Mul");
  if (d.Is(product, "ConvInteger") && d.Rank(d.In(product, 0)) != 4)
    return std::nullopt;
  if (!d.type(d.In(product, 0)).is_static() || !d.IsWeight(d.In(product, 1)) ||
      !d.IsWeight(d.Other(scales, d.Out(quantize, 1))))
    return std::nullopt;
  graph::Type weight = d.type(d.In(product, 1));
  weight.dtype = d.type(d.Out(scale)).dtype;
  return Edit{.remove = {product, cast, scale},
              .add = {{d.Is(product, "ConvInteger") ? "Conv" : "MatMul",
                       {d.In(quantize, 0),
                        d.NewWeight(std::move(weight), std::nullopt)},
                       {d.Out(scale)},
                       d.node(product).like}}};
}

}  // namespace

void FuseRank6Transpose(Draft& draft) {
  ForEach(draft, "Transpose", Rank6);
  ForEach(draft, "Transpose", Unfold);
}

void FuseIntegerProduct(Draft& draft) {
  ForEach(draft, "MatMulInteger", Product);
  ForEach(draft, "ConvInteger", Product);
}

}  // namespace kerf::runtimes
