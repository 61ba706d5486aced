#include "accel/runtimes/runtime.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "accel/runtimes/host_shapes.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/rewrite/pass.h"
#include "graph/rewrite/rewritten.h"
#include "graph/testing.h"
#include "graph/topology.h"
#include "gtest/gtest.h"

namespace kerf::runtimes {
namespace {

// python/tests/runtimes holds ONNX Runtime's passes to the real optimiser.

using ::testing::ElementsAre;

// The operators that are left after one of a back end's own fusions.
std::string After(std::string_view fusion, std::string_view text) {
  const std::vector<rewrite::Pass> stages[] = {
      {*std::ranges::find(Fusions(), fusion, &rewrite::Pass::name)}};
  const graph::Graph graph = Rewrite(graph::ParseOrDie(text), stages)->graph;
  std::vector<std::string> ops(graph.num_nodes());
  for (graph::NodeId n = 0; n < graph.num_nodes(); ++n)
    ops[n] = graph.op(n).name;
  return absl::StrJoin(ops, " ");
}

std::string Gelu(std::string_view size, std::string_view half) {
  return absl::StrReplaceAll(R"(
    x: float32[N] = input()
    root: float32[] = weight() is [1.4142135]
    one: float32[] = weight() is [1.0]
    half: float32[] = weight() is [HALF]
    d: float32[N] = Div(x, root)
    e: float32[N] = Erf(d)
    a: float32[N] = Add(e, one)
    m: float32[N] = Mul(x, a)
    y: float32[N] = Mul(half, m)
    return y)",
                             {{"N", size}, {"HALF", half}});
}

TEST(FusionsTest, GeluNeedsItsConstantsAndFixedShapes) {
  EXPECT_EQ(After("erf_gelu", Gelu("8", "0.5")), "Gelu");
  EXPECT_EQ(After("erf_gelu", Gelu("8", "0.6")), "Div Erf Add Mul Mul");
  EXPECT_EQ(After("erf_gelu", Gelu("n", "0.5")), "Div Erf Add Mul Mul");
}

std::string Windows(std::string_view batch) {
  return absl::StrReplaceAll(R"(
    x: float32[B,8,8,16] = input()
    six: int64[6] = weight() is [B, 2, 4, 2, 4, 16]
    four: int64[4] = weight() is [B, 4, 16, 16]
    a: float32[B,2,4,2,4,16] = Reshape(x, six)
    b: float32[B,2,2,4,4,16] = Transpose(a, perm=[0, 1, 3, 2, 4, 5])
    y: float32[B,4,16,16] = Reshape(b, four)
    return y)",
                             {{"B", batch}});
}

TEST(FusionsTest, RankSixNeedsAOneThatStaysInPlace) {
  EXPECT_EQ(After("rank6_transpose", Windows("1")), "Transpose");
  EXPECT_EQ(After("rank6_transpose", Windows("2")),
            "Reshape Transpose Reshape");
}

TEST(FusionsTest, AScaledIntegerProductIsAFloatOne) {
  EXPECT_EQ(After("integer_matmul", R"(
    x: float32[2,4] = input()
    w: int8[4,4] = weight()
    ws: float32[] = weight() is [0.1]
    q: uint8[2,4], s: float32[], z: uint8[] = DynamicQuantizeLinear(x)
    p: int32[2,4] = MatMulInteger(q, w, z)
    f: float32[2,4] = Cast(p, to=1)
    both: float32[] = Mul(s, ws)
    y: float32[2,4] = Mul(f, both)
    return y)"),
            "MatMul");
}

TEST(ShapeArithmeticTest, FollowsAShapeUntilItSizesSomething) {
  const graph::Graph graph = graph::ParseOrDie(R"(
    x: float32[n,4] = input()
    zero: int64[1] = weight() is [0]
    r: float32[n,4] = Relu(x)
    s: int64[2] = Shape(r)
    g: int64[1] = Gather(s, zero)
    c: float32[1] = Cast(g, to=1)
    e: float32[n] = ConstantOfShape(g)
    y: float32[n,4] = Div(r, c)
    return y, e)");
  std::vector<bool> taken(graph.num_nodes(), true);
  EXPECT_THAT(ShapeArithmetic(graph, taken), ElementsAre(0, 0, 1, 1, 0, 0));
  // The provider's search stops at a node that it has no kernel for.
  taken[NodeNamed(graph, "g")] = false;
  EXPECT_THAT(ShapeArithmetic(graph, taken), ElementsAre(0, 0, 1, 0, 0, 0));
}

}  // namespace
}  // namespace kerf::runtimes
