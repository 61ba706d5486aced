#include "accel/runtimes/functions.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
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

using rewrite::NodeId;
using rewrite::ValueId;

// Spells a node out. The last call makes its output.
class Expansion {
 public:
  Expansion(Draft& draft, NodeId n) : d_(draft), edit_{.remove = {n}} {}

  // The result has the type of `like`.
  ValueId Call(std::string_view op, std::initializer_list<ValueId> inputs,
               ValueId like, std::vector<graph::Attribute> attributes = {}) {
    edit_.add.push_back({op,
                         inputs,
                         {d_.NewValue(d_.type(like))},
                         kNoNode,
                         std::move(attributes)});
    return edit_.add.back().outputs[0];
  }

  Edit Finish() && {
    edit_.add.back().outputs = {d_.Out(edit_.remove[0])};
    return std::move(edit_);
  }

 private:
  Draft& d_;
  Edit edit_;
};

std::optional<Edit> Gated(Draft& d, NodeId n) {
  Expansion e(d, n);
  const ValueId x = d.In(n, 0);
  const ValueId gate =
      d.Is(n, "HardSwish")
          ? e.Call("HardSigmoid", {x}, x, {{"alpha", 1.0 / 6}, {"beta", 0.5}})
      : d.Is(n, "Mish") ? e.Call("Tanh", {e.Call("Softplus", {x}, x)}, x)
                        : e.Call("Sigmoid", {x}, x);
  e.Call("Mul", {x, gate}, x);
  return std::move(e).Finish();
}

std::optional<Edit> GroupNormalization(Draft& d, NodeId n) {
  const ValueId x = d.In(n, 0);
  const int64_t count = d.Int(n, "num_groups", 0);
  if (d.Rank(x) < 2 || count <= 0) return std::nullopt;
  const graph::Type& type = d.type(x);
  const graph::Dim batch = type.shape->front();
  graph::Dim rest;
  if (const auto all = type.elements(); all && batch.size > 0)
    rest.size = *all / batch.size / count;
  const ValueId wide =
      d.NewValue({.dtype = type.dtype, .shape = {{batch, {count}, rest}}});
  const ValueId narrow =
      d.NewValue({.dtype = type.dtype, .shape = {{batch, {count}, {1}}}});
  const ValueId number =
      d.NewWeight({.dtype = type.dtype, .shape = {{{1}}}}, std::nullopt);
  const ValueId axes = d.NewIntegers({2});

  Expansion e(d, n);
  const ValueId groups =
      e.Call("Reshape", {x, d.NewIntegers({0, count, -1})}, wide);
  const ValueId mean = e.Call("ReduceMean", {groups, axes}, narrow);
  const ValueId squares = e.Call(
      "ReduceMean", {e.Call("Mul", {groups, groups}, wide), axes}, narrow);
  const ValueId variance =
      e.Call("Sub", {squares, e.Call("Mul", {mean, mean}, narrow)}, narrow);
  const ValueId spread =
      e.Call("Sqrt", {e.Call("Add", {variance, number}, narrow)}, narrow);
  const ValueId normal =
      e.Call("Div", {e.Call("Sub", {groups, mean}, wide), spread}, wide);
  const ValueId scaled =
      e.Call("Add", {e.Call("Mul", {normal, number}, wide), number}, wide);
  std::vector<int64_t> sizes;
  for (const graph::Dim& dim : *type.shape) sizes.push_back(dim.size);
  const ValueId shape = d.NewIntegers(std::move(sizes));
  e.Call("Reshape",
         {scaled, type.is_static() ? shape : e.Call("Shape", {x}, shape)}, x);
  return std::move(e).Finish();
}

std::optional<Edit> CastLike(Draft& d, NodeId n) {
  const auto to = static_cast<int64_t>(d.type(d.Out(n)).dtype);
  if (to == 0) return std::nullopt;
  Expansion e(d, n);
  e.Call("Cast", {d.In(n, 0)}, d.Out(n), {{"to", to}});
  return std::move(e).Finish();
}

constexpr struct Function {
  std::string_view op;
  std::optional<Edit> (*expand)(Draft&, NodeId);
} kFunctions[] = {{"CastLike", CastLike},
                  {"GroupNormalization", GroupNormalization},
                  {"HardSwish", Gated},
                  {"Mish", Gated},
                  {"Swish", Gated}};

}  // namespace

bool IsExpandable(const graph::Op& op) {
  return op.domain.empty() &&
         std::ranges::count(kFunctions, op.name, &Function::op) > 0;
}

void ExpandFunctions(Draft& draft) {
  for (const Function& function : kFunctions)
    ForEach(draft, function.op, function.expand);
}

}  // namespace kerf::runtimes
