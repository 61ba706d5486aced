#include "graph/builder.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/fingerprint.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "graph/text_form.h"
#include "graph/topology.h"
#include "graph/walk.h"
#include "graph/weights.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

using ::testing::ElementsAre;

std::string Nodes(const Graph& graph, bool constants_only = false) {
  std::vector<std::string> names;
  for (NodeId n = 0; n < graph.num_nodes(); ++n) {
    if (!constants_only || graph.is_constant_node(n))
      names.push_back(graph.node_name(n));
  }
  return absl::StrJoin(names, " ");
}

TEST(BuilderTest, SortsNodesAndRemembersWhereTheyWere) {
  const Graph g =
      ParseOrDie("c = Add(a, b)\nb = Exp(a)\na = Neg(x)\nx = input()");
  EXPECT_EQ(Nodes(g), "a b c");
  EXPECT_EQ(g.source_index(0), 2);
  EXPECT_THAT(g.users(ValueNamed(g, "a")), ElementsAre(1, 2));
  EXPECT_EQ(Fingerprint(g),
            Fingerprint(ParseOrDie(
                "x = input()\na = Neg(x)\nb = Exp(a)\nc = Add(a, b)")));
  EXPECT_NE(Fingerprint(g),
            Fingerprint(ParseOrDie(
                "x = input()\na = Neg(x)\nb = Exp(a)\nc = Add(b, a)")));
}

TEST(BuilderTest, SortsALongReversedChainWithoutRecursion) {
  constexpr int kLength = 200'000;
  GraphBuilder builder(Dialect::kOnnx);
  builder.AddInput(builder.Value("0"));
  for (int i = kLength; i > 0; --i) {
    builder.AddNode({.op = "Relu",
                     .inputs = {builder.Value(absl::StrCat(i - 1))},
                     .outputs = {builder.Value(absl::StrCat(i))}});
  }
  KERF_ASSERT_OK_AND_ASSIGN(const Graph g, std::move(builder).Build());
  EXPECT_EQ(g.source_index(0), kLength - 1);
}

TEST(BuilderTest, MadeUpNamesGiveWayToRealOnes) {
  EXPECT_EQ(Nodes(ParseOrDie(R"(
    a = F() @""
    b = F() @n
    c = F() @n
    d = F() @n_2
    e = F() @"\xff")")),
            "F_0 n n_2_ n_2 \\xff");
}

TEST(BuilderTest, FaultsAreNamed) {
  EXPECT_THAT(ParseText("a = F(c)\nb = F(a)\nc = F(b)\nd = F(c)"),
              FailsWith("cycle, so no order can run it: a -> b -> c -> a"));
  EXPECT_THAT(ParseText("a = F(a)"), FailsWith("a -> a"));
  EXPECT_THAT(ParseText("a = F(ghost)"),
              FailsWith("'a' reads the undefined value 'ghost'"));
  EXPECT_THAT(ParseText("return ghost"), FailsWith("undefined value 'ghost'"));
  EXPECT_THAT(ParseText("a = F()\na = F()"), FailsWith("'a' is defined twice"));
}

TEST(BuilderTest, OnlyPureWorkOnConstantsAndFixedShapesFolds) {
  constexpr char kText[] = R"(
    x: float32[N,3] = input()
    w = weight()
    off: bool[] = weight() is [0]
    on: bool[] = weight() is [1]
    t = Transpose(w)
    tt = Neg(t)
    live = MatMul(x, tt)
    all = Shape(x)
    tail = Shape(x, start=-1)
    random = RandomNormalLike(w)
    foreign = acme::Thing(w)
    eval = Dropout(w, _, off)
    train = Dropout(w, _, on))";
  const Graph g = ParseOrDie(kText);
  EXPECT_EQ(Nodes(g, /*constants_only=*/true), "t tt tail eval");
  EXPECT_THAT(g.literal(ValueNamed(g, "tail"))->ints, ElementsAre(3));
  EXPECT_EQ(FullTopology(g).num_edges(), 2);
  EXPECT_EQ(LiveTopology(g).num_edges(), 0);

  KERF_ASSERT_OK_AND_ASSIGN(const Graph bound,
                            ParseText(kText, {.dims = {{"N", 5}}}));
  EXPECT_THAT(bound.literal(ValueNamed(bound, "all"))->ints, ElementsAre(5, 3));
}

TEST(BuilderTest, AnOldDropoutDrawsByDefault) {
  EXPECT_EQ(Nodes(ParseOrDie(R"(
    opset ai.onnx 6
    w = weight()
    plain = Dropout(w)
    train = Dropout(w, is_test=0)
    eval = Dropout(w, is_test=1))"),
                  /*constants_only=*/true),
            "eval");
}

TEST(BuilderTest, WritesDrawsAndOrderedNodesAreNeverConstants) {
  EXPECT_EQ(Nodes(ParseOrDie(R"(
    dialect aten
    w = weight()
    t = aten.t.default(w)
    eval = aten.dropout.default(w, train=0)
    train = aten.dropout.default(w, train=1)
    draw = aten.randn.default()
    read = aten.neg.default(w)
    write = aten.add_.Tensor(w, w) after(read)
    later = aten.neg.default(w) after(write))"),
                  /*constants_only=*/true),
            "t eval");
}

TEST(BuilderTest, WhatABodyReadsAtAnyDepthIsReadByItsOwner) {
  const Graph g = ParseOrDie(R"(
    c = input()
    w: float32[2] = weight()
    y = If(c) {
      then_branch {
        z = If(c) {
          then_branch {
            own: int8[5] = weight()
            folded = Neg(w)
            sum = Add(late, folded)
            return sum
          }
          else_branch {
            return late
          }
        }
        return z
      }
    }
    late = Neg(c)
    return y)");
  EXPECT_EQ(Nodes(g), "late y");
  EXPECT_EQ(g.inputs(1).size(), 1);
  EXPECT_THAT(g.reads(1), testing::IsSupersetOf(
                              {ValueNamed(g, "w"), ValueNamed(g, "late")}));
  EXPECT_EQ(InnerNodeCounter().Count(g, 1), 2);
  EXPECT_EQ(AllGraphs(g).size(), 4);
  EXPECT_EQ(WeightBytes(g), 13);
  EXPECT_EQ(BodyWeightBytes(g, 1), 5);
}

}  // namespace
}  // namespace kerf::graph
