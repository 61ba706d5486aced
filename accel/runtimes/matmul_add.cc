#include "accel/runtimes/matmul_add.h"

#include <algorithm>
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
using rewrite::kNoValue;
using rewrite::NodeId;
using rewrite::ValueId;

// Whether a LayerNormalization makes `v` for three MatMuls and a residual Add.
bool StartsAttention(const Draft& d, ValueId v) {
  constexpr int kMostReaders = 32;  // Keeps this linear.
  if (d.Maker(v, "LayerNormalization") == kNoNode ||
      d.CountReaders(v) > kMostReaders)
    return false;
  int adds = 0, products = 0;
  for (const auto& [reader, input] : d.Readers(v)) {
    if (d.Is(reader, "Add") && d.Maker(d.Other(reader, v), "Add") != kNoNode) {
      ++adds;
    } else if (d.Is(reader, "MatMul")) {
      ++products;
    } else if (!d.Is(reader, "Shape")) {
      return false;
    }
  }
  return adds == 1 && products == 3;
}

bool Same(const graph::Dim& a, const graph::Dim& b) {
  return a == b && (a.is_fixed() || !a.name.empty());
}

graph::Type Matrix(graph::DType dtype, int64_t rows, int64_t columns) {
  return {.dtype = dtype, .shape = {{{rows}, {columns}}}};
}

ValueId ShapeOf(Draft& d, const std::vector<graph::Dim>& dims) {
  std::vector<int64_t> sizes(dims.size());
  std::ranges::transform(dims, sizes.begin(), &graph::Dim::size);
  return d.NewIntegers(std::move(sizes));
}

std::optional<Edit> Match(Draft& d, NodeId product) {
  const NodeId add = d.Next(product, "Add");
  const ValueId a = d.In(product, 0), b = d.In(product, 1),
                bias = d.Other(add, d.Out(product));
  const graph::DType dtype = d.type(a).dtype;
  const auto &left = d.type(a).shape, &right = d.type(b).shape,
             &added = d.type(bias).shape;
  if (!left || !right || !added || left->empty() || right->size() != 2 ||
      added->empty() || added->size() > 2 || d.Out(add) == kNoValue ||
      (dtype != graph::DType::kFloat32 && dtype != graph::DType::kFloat16 &&
       dtype != graph::DType::kBfloat16 && dtype != graph::DType::kFloat64)) {
    return std::nullopt;
  }
  const graph::Dim &k = (*right)[0], &n = (*right)[1];
  const bool fits_columns = Same(added->back(), n);
  if (left->size() == 2) {
    const bool fits_rows =
        added->size() == 2 && Same(added->front(), left->front());
    if (fits_rows ? !fits_columns && added->back().size != 1
                  : !fits_columns ||
                        (added->size() == 2 && added->front().size != 1)) {
      return std::nullopt;
    }
    return Edit{.remove = {product, add},
                .add = {{"Gemm", {a, b, bias}, {d.Out(add)}}}};
  }
  const std::optional<int64_t> elements = d.type(a).elements();
  if (!elements || k.size <= 0 || !n.is_fixed() || added->size() != 1 ||
      !fits_columns || StartsAttention(d, a) ||
      StartsAttention(d, d.Other(d.Next(add, "Add"), d.Out(add)))) {
    return std::nullopt;
  }
  const int64_t rows = *elements / k.size;
  std::vector<graph::Dim> result = *left;
  result.back() = n;
  const ValueId flat = d.NewValue(Matrix(dtype, rows, k.size));
  const ValueId out = d.NewValue(Matrix(dtype, rows, n.size));
  return Edit{.remove = {product, add},
              .add = {{"Gemm", {flat, b, bias}, {out}},
                      {"Reshape", {a, ShapeOf(d, {{rows}, k})}, {flat}},
                      {"Reshape", {out, ShapeOf(d, result)}, {d.Out(add)}}}};
}

}  // namespace

void FuseMatMulAdd(Draft& draft) { ForEach(draft, "MatMul", Match); }

}  // namespace kerf::runtimes
