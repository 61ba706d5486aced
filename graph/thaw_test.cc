#include "graph/thaw.h"

#include <cstdint>
#include <utility>

#include "gmock/gmock.h"
#include "graph/builder.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

using ::testing::ElementsAre;

TEST(ThawTest, WhatReadsADequantisedWeightRuns) {
  const Graph graph = ParseOrDie(R"(
    w: int8[4] = weight()
    s: float32[] = weight()
    d: float32[4] = DequantizeLinear(w, s)
    e: float32[4] = Exp(d)
    n: int64[1] = Shape(e)
    k: float32[] = Neg(s)
    return e, n, k)");
  const Graph thawed = Thawed(graph).value_or(graph);
  for (const char* name : {"d", "e", "n", "k"})
    EXPECT_EQ(thawed.is_constant_node(NodeNamed(graph, name)), *name != 'e')
        << name;
  EXPECT_FALSE(Thawed(thawed).has_value());
}

// Reshape(x, target) is float32[2,3] to Kerf, and its Shape a constant.
Graph ReshapedBy(bool overridable, uint32_t unstated) {
  GraphBuilder builder(Dialect::kOnnx);
  const ValueId x = builder.Value("x"), target = builder.Value("target"),
                y = builder.Value("y"), shape = builder.Value("shape");
  builder.AddInput(x);
  builder.AddWeight(target);
  if (overridable) builder.SetOverridable(target);
  builder.SetType(y, {.dtype = DType::kFloat32, .shape = {{{2}, {3}}}});
  builder.SetUnstated(y, unstated);
  builder.AddNode({.op = "Reshape", .inputs = {x, target}, .outputs = {y}});
  builder.AddNode({.op = "Shape", .inputs = {y}, .outputs = {shape}});
  builder.AddOutput(shape);
  return *std::move(builder).Build();
}

TEST(ThawTest, AShapeIsLostWhereItsSizesAreNotConstantOrStated) {
  EXPECT_THAT(LostDims(ReshapedBy(true, 0b11)), ElementsAre(0, 0, 0b11, 0));
  EXPECT_THAT(LostDims(ReshapedBy(true, 0b10)), ElementsAre(0, 0, 0b10, 0));
  EXPECT_TRUE(Thawed(ReshapedBy(true, 0b10)).has_value());
  EXPECT_FALSE(Thawed(ReshapedBy(true, 0)).has_value());
  EXPECT_FALSE(Thawed(ReshapedBy(false, 0b11)).has_value());
}

}  // namespace
}  // namespace kerf::graph
