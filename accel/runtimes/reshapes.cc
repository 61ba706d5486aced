#include "accel/runtimes/reshapes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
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
using rewrite::NodeId;
using rewrite::ValueId;

constexpr int64_t kMostAxes = 32;

// Whether `v` is Unsqueeze(Gather(Shape(data), axis)).
bool CopiesSize(const Draft& d, ValueId v, ValueId data, size_t axis) {
  const NodeId gather = d.Maker(d.In(d.Maker(v, "Unsqueeze"), 0), "Gather");
  const NodeId shape = d.Maker(d.In(gather, 0), "Shape");
  if (shape == kNoNode || d.Int(shape, "start", 0) != 0 ||
      d.Attr(shape, "end") != nullptr ||
      d.Scalar(d.In(gather, 1)) != static_cast<double>(axis)) {
    return false;
  }
  const ValueId measured = d.In(shape, 0);
  const std::optional<graph::Dim> dim = d.KnownDim(data, axis);
  return measured == data || (dim && dim == d.KnownDim(measured, axis));
}

std::optional<Edit> ConstantTarget(Draft& d, NodeId reshape) {
  const NodeId concat = d.PrivateMaker(d.In(reshape, 1), "Concat");
  if (concat == kNoNode || d.Int(reshape, "allowzero", 0) != 0)
    return std::nullopt;
  std::vector<int64_t> sizes;
  for (const ValueId part : d.node(concat).inputs) {
    if (const graph::Literal* known = d.literal(part)) {
      sizes.insert(sizes.end(), known->ints.begin(), known->ints.end());
    } else if (const auto count = d.type(part).elements();
               d.IsWeight(part) && count && *count <= kMostAxes) {
      sizes.resize(sizes.size() + *count, 1);  // Folded, but not worked out.
    } else if (CopiesSize(d, part, d.In(reshape, 0), sizes.size())) {
      sizes.push_back(0);
    } else if (d.type(part).elements() == 1) {
      sizes.push_back(-1);
    } else {
      return std::nullopt;
    }
  }
  if (std::ranges::count(sizes, -1) > 1) return std::nullopt;
  return Edit{.rewire = {{reshape, 1, d.NewIntegers(std::move(sizes))}}};
}

bool Reshapes(const Draft& d, NodeId n) {
  return (d.Is(n, "Reshape") && d.Int(n, "allowzero", 0) == 0) ||
         d.Is(n, "Squeeze") || d.Is(n, "Unsqueeze");
}

std::optional<Edit> Run(Draft& d, NodeId first) {
  if (!Reshapes(d, first)) return std::nullopt;
  Edit edit = {.remove = {first}};
  const std::vector<graph::Dim>* shape = nullptr;
  for (NodeId last = first; Reshapes(d, d.Next(last));) {
    const NodeId next = d.Next(last);
    const graph::Type& type = d.type(d.Out(next));
    if (d.In(next, 0) != d.Out(last) || !type.shape || !type.is_static()) break;
    shape = &*type.shape;
    edit.remove.push_back(last = next);
  }
  if (shape == nullptr) return std::nullopt;
  std::vector<int64_t> sizes;
  for (const graph::Dim& dim : *shape) sizes.push_back(dim.size);
  edit.add = {{"Reshape",
               {d.In(first, 0), d.NewIntegers(std::move(sizes))},
               {d.Out(edit.remove.back())}}};
  return edit;
}

}  // namespace

void FuseReshapes(Draft& draft) {
  const int64_t before = draft.num_edits();
  ForEach(draft, "Reshape", ConstantTarget);
  if (draft.num_edits() != before) draft.InferAgain();
  ForEach(draft, "Reshape", Run);
}

}  // namespace kerf::runtimes
