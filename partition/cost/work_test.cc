#include "partition/cost/work.h"

#include <string>
#include <string_view>

#include "graph/graph.h"
#include "graph/testing.h"
#include "gtest/gtest.h"
#include "partition/cost/shapes.h"

namespace kerf::partition {
namespace {

// Of the node `y`.
Work WorkOf(std::string_view text) {
  const graph::Graph graph =
      graph::ParseOrDie(std::string(text) + "\nreturn y");
  return EstimateWork(graph, NominalShapes(graph))[NodeNamed(graph, "y")];
}

TEST(WorkTest, AMatrixProductIsTheSameInEverySpelling) {
  const std::string operands = R"(
    a: float32[2,3] = input()
    t: float32[3,2] = input()
    b: float32[3,5] = weight()
    y: float32[2,5] = )";
  for (const char* node : {"MatMul(a, b)", "Gemm(t, b, transA=1)",
                           R"(Einsum(a, b, equation="ik,kj->ij"))",
                           R"(Einsum(a, b, equation="...k,kj"))"}) {
    const Work work = WorkOf(operands + node);
    EXPECT_EQ(work.operations, 2 * 2 * 3 * 5) << node;
    EXPECT_EQ(work.bytes, 4 * (6 + 15 + 10)) << node;
  }
  for (const char* node :
       {"aten.mm.default(a, b)", "aten.addmm_.default(_, a, b)"}) {
    EXPECT_EQ(WorkOf("dialect aten" + operands + node).operations, 60) << node;
  }
}

TEST(WorkTest, AConvolutionCountsItsGroupsAndDirection) {
  const std::string operands = R"(
    x: float32[1,8,10,10] = input()
    w: float32[8,1,3,3] = weight()
    y: float32[1,8,)";
  EXPECT_EQ(WorkOf(operands + "8,8] = Conv(x, w, group=8)").operations,
            2 * 512 * 9);
  EXPECT_EQ(WorkOf(operands + "12,12] = ConvTranspose(x, w)").operations,
            2 * 800 * 9);
  EXPECT_EQ(WorkOf("dialect aten" + operands +
                   "12,12] = aten.convolution.default(x, w, transposed=1)")
                .operations,
            2 * 800 * 9);
}

TEST(WorkTest, AttentionGrowsWithBothLengths) {
  EXPECT_EQ(WorkOf(R"(dialect aten
    q: float32[2,3,8] = input()
    k: float32[2,5,8] = input()
    y: float32[2,3,8] = aten.scaled_dot_product_attention.default(q, k, k))")
                .operations,
            2 * (2 * 2 * 3 * 5 * 8));
}

TEST(WorkTest, ALookUpReadsOnlyItsRowsAndAReshapeNothing) {
  const std::string operands = R"(
    table: float32[30000,16] = weight()
    i: int64[4] = input()
    y: float32[4,16] = )";
  EXPECT_EQ(WorkOf(operands + "Gather(table, i)").bytes, 2 * 256);
  EXPECT_EQ(WorkOf(operands + "Reshape(table, i)").bytes, 0);
}

TEST(WorkTest, AViewThatCaptureFindsFreeIsFreeHereToo) {
  const Work work = WorkOf(R"(dialect aten
    x: float32[999,99] = input()
    y: float32[99,999] = aten.swapaxes.default(x))");
  EXPECT_EQ(work.operations + work.bytes, 0);
}

TEST(WorkTest, ALoopCostsItsBodyForEachTrip) {
  const Work work = WorkOf(R"(
    x: float32[10] = input()
    n: int64[] = weight() is [50]
    y: float32[10] = Loop(n) {
      body {
        a: float32[10] = Relu(x)
        b: float32[10] = Neg(a)
        return b
      }
    })");
  EXPECT_EQ(work.kernels, 100);
  EXPECT_EQ(work.operations, 1000);
}

TEST(WorkTest, MissingOperandsAndHugeShapesStayFinite) {
  for (const std::string op :
       {"Conv", "MatMul", "LSTM", "Attention", "Einsum", "MaxPool"}) {
    EXPECT_LT(WorkOf("x = input()\ny = " + op + "(x)").operations, 1e10) << op;
    EXPECT_LT(WorkOf("x: float32[9000000000000000000,9000000000000000000,0] = "
                     "input()\ny = " +
                     op + "(x, x)")
                  .operations,
              1e60)
        << op;
  }
}

}  // namespace
}  // namespace kerf::partition
