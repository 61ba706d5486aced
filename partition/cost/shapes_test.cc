#include "partition/cost/shapes.h"

#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::partition {
namespace {

using ::testing::ElementsAre;

TEST(NominalShapesTest, OpenDimensionsFollowFromANodesInputs) {
  const graph::Graph graph = graph::ParseOrDie(R"(
    x: float16[1,128,64] = input()
    s: int64[4] = input()
    heads: float16[?,?,8,8] = Reshape(x, s)
    rows: float16[rows,64] = Reshape(heads, s)
    again: float16[64,rows] = Foo(s)
    pooled: float16[?,?,?,?] = Baz(heads)
    unranked = Bar(s, pooled)
    return again, rows, unranked)");
  const NominalShapes shapes(graph);
  const auto dims = [&](const char* name) {
    return shapes.dims(ValueNamed(graph, name));
  };
  EXPECT_THAT(dims("heads"), ElementsAre(1, 128, 8, 8));
  EXPECT_THAT(dims("again"), ElementsAre(64, 128));
  EXPECT_THAT(dims("unranked"), ElementsAre(1, 128, 8, 8));
  EXPECT_EQ(shapes.bytes(ValueNamed(graph, "x")), 128 * 64 * 2);
}

TEST(ShapeMathTest, EndsWhereATensorIsMadeOrRead) {
  const graph::Graph graph = graph::ParseOrDie(R"(
    x: float32[N,4] = input()
    i: int64[1] = weight() is [0]
    s = Shape(x)
    n = Gather(s, i)
    zeros = ConstantOfShape(n)
    y = Reshape(x, n)
    return zeros, y)");
  EXPECT_THAT(FindShapeMath(graph, NominalShapes(graph)),
              ElementsAre(1, 1, 0, 0));
}

}  // namespace
}  // namespace kerf::partition
