#include "tools/objective/shapes.h"

#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::tools {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(NominalShapesTest, OpenDimensionsFollowFromTheInputs) {
  const graph::Graph graph = graph::ParseOrDie(R"(
    x: float16[batch,length,64] = input()
    s: int64[4] = input()
    heads: float16[?,?,8,8] = Reshape(x, s)
    rows: float16[rows,64] = Reshape(heads, s)
    again: float16[64,rows] = Foo(s)
    pooled: float16[?,?,?,?] = MaxPool(heads, strides=[2, 4])
    unranked = Bar(s, pooled)
    return again, rows, unranked)");
  const NominalShapes shapes(graph);
  const auto dims = [&](const char* name) {
    return shapes.dims(ValueNamed(graph, name));
  };
  EXPECT_THAT(shapes.assumed(),
              ElementsAre(Pair("batch", 1), Pair("length", 128)));
  EXPECT_THAT(dims("heads"), ElementsAre(1, 128, 8, 8));
  EXPECT_THAT(dims("again"), ElementsAre(64, 128));
  EXPECT_THAT(dims("unranked"), ElementsAre(1, 128, 4, 2));
  EXPECT_EQ(shapes.bytes(ValueNamed(graph, "x")), 128 * 64 * 2);
}

TEST(NominalShapesTest, AtenConvolutionsAndPoolsScaleOpenDimensions) {
  const graph::Graph graph = graph::ParseOrDie(R"(dialect aten
    x: float32[1,8,h,w] = input()
    k: float32[8,8,3,3] = weight()
    down: float32[1,8,?,?] = aten.conv2d.default(x, k, stride=[2, 4])
    up: float32[1,8,?,?] = aten.conv_transpose2d.input(x, k, stride=[2, 2])
    core: float32[1,8,?,?] = aten.convolution.default(x, k, stride=[2, 2], transposed=1)
    both = aten.max_pool2d_with_indices.default(x, kernel_size=[4, 4])
    pooled: float32[1,8,?,?] = getitem(both, index=0)
    view: float32[1,8,?,?] = aten.as_strided.default(x, stride=[64, 2])
    return down, up, core, pooled, view)");
  const NominalShapes shapes(graph);
  const auto dims = [&](const char* name) {
    return shapes.dims(ValueNamed(graph, name));
  };
  EXPECT_THAT(dims("down"), ElementsAre(1, 8, 64, 32));
  EXPECT_THAT(dims("up"), ElementsAre(1, 8, 256, 256));
  EXPECT_THAT(dims("core"), ElementsAre(1, 8, 256, 256));
  EXPECT_THAT(dims("pooled"), ElementsAre(1, 8, 32, 32));
  EXPECT_THAT(dims("view"), ElementsAre(1, 8, 128, 128));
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
}  // namespace kerf::tools
