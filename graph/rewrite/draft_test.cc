#include "graph/rewrite/draft.h"

#include <string_view>
#include <utility>
#include <vector>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/rewrite/rewritten.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::rewrite {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class DraftTest : public ::testing::Test {
 protected:
  NodeId N(std::string_view name) const { return NodeNamed(graph_, name); }
  ValueId V(std::string_view name) const { return ValueNamed(graph_, name); }

  const graph::Graph graph_ = graph::ParseOrDie(R"(
    x: float32[2] = input()
    c: bool[] = input()
    w: float32[2] = weight()
    k: float32[2] = Exp(w)
    a: float32[2] = Mul(x, k)
    b: float32[2] = Sin(a)
    d: float32[2] = Cos(b)
    y: float32[2] = If(c) {
      then_branch {
        return d
      }
      else_branch {
        return x
      }
    }
    return y)");
};

TEST_F(DraftTest, ConstantsAreFoldedFromTheStart) {
  const Draft draft(graph_);
  EXPECT_FALSE(draft.has(N("k")));
  EXPECT_TRUE(draft.IsWeight(V("k")));
  EXPECT_EQ(draft.Next(draft.Next(N("a"), "Sin"), "Cos"), N("d"));
  EXPECT_EQ(draft.Next(draft.Next(N("a"), "Cos"), "Cos"), kNoNode);
}

TEST_F(DraftTest, AFusedNodeStandsForWhatItReplaces) {
  Draft draft(graph_);
  draft.Begin("fuse");
  const ValueId half = draft.NewValue(graph_.type(V("a")));
  ASSERT_TRUE(draft.Apply(
      {.remove = {N("b"), N("a")},
       .add = {{"Tan", {half}, {V("b")}}, {"Neg", {V("x")}, {half}}}}));
  KERF_ASSERT_OK_AND_ASSIGN(const Rewritten result, std::move(draft).Finish());
  const NodeId tan = NodeNamed(result.graph, "b");
  const NodeId neg = result.graph.producer(result.graph.inputs(tan)[0]);
  EXPECT_EQ(result.graph.op(tan).name, "Tan");
  EXPECT_THAT(result.origins[tan], ElementsAre(N("b"), N("a")));
  EXPECT_THAT(result.origins[neg], IsEmpty());
  EXPECT_EQ(result.owners[neg], N("b"));
  ASSERT_EQ(result.steps.size(), 1);
  EXPECT_THAT(result.steps[0].nodes, ElementsAre(N("a"), N("b")));
}

TEST_F(DraftTest, WhatLosesItsLastReaderGoes) {
  Draft draft(graph_);
  ASSERT_TRUE(draft.Apply({.rewire = {{N("d"), 0, V("x")}}}));
  EXPECT_FALSE(draft.has(N("b")));
  EXPECT_FALSE(draft.has(N("a")));
  EXPECT_TRUE(draft.has(N("d")));
}

TEST_F(DraftTest, KeptNodesAndWhatBodiesReadStay) {
  std::vector<bool> kept(graph_.num_nodes());
  kept[N("b")] = true;
  Draft draft(graph_, kept);
  EXPECT_FALSE(
      draft.Apply({.remove = {N("b")}, .forward = {{V("b"), V("a")}}}));
  EXPECT_FALSE(
      draft.Apply({.remove = {N("d")}, .forward = {{V("d"), V("b")}}}));
  EXPECT_EQ(draft.num_edits(), 0);
}

}  // namespace
}  // namespace kerf::rewrite
