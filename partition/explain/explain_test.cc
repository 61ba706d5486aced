#include "partition/explain/explain.h"

#include <string>

#include "absl/status/status.h"
#include "accel/profiles/catalog.h"
#include "accel/profiles/profile.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/model.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::partition {
namespace {

// tools/cli has the tests that are written with flags.

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

graph::Model Chain() {
  return graph::Model(graph::ParseOrDie(R"(
    x: float32[batch,length] = input()
    a: float32[batch,length] = Relu(x)
    s: int64[2] = Shape(a)
    b: float32[batch,"2*length"] = my::Twice(a)
    c: float32[batch,length] = Expand(a, s)
    return b, c)"));
}

TEST(ExplainTest, AProfileAndASupportTestShareOnePlan) {
  const Target mine("mine", [](const graph::Graph& graph, NodeId node) {
    return graph.op(node).domain == "my" ? absl::OkStatus()
                                         : absl::UnimplementedError("not mine");
  });
  KERF_ASSERT_OK_AND_ASSIGN(
      const Explanation answer,
      Explain(Chain(),
              {*accel::Profile::Parse("name: 'p' op { name: 'Relu' }"), mine},
              {.min_nodes = 1}));
  EXPECT_THAT(answer.plan.partition_of,
              ElementsAre(0, kNoPartition, 1, kNoPartition));
  EXPECT_THAT(answer.plan.backend_of, ElementsAre(0, 1));
  EXPECT_EQ(answer.report.fallbacks(0).detail(),
            "p: p has no Shape; mine: Shape is refused: not mine");
}

TEST(ExplainTest, AdviceAndCostsUseOneSetOfExampleSizes) {
  const std::string sizes = "--dim=batch=1 --dim=length=224";
  KERF_ASSERT_OK_AND_ASSIGN(
      const Explanation answer,
      Explain(Chain(), {},
              {.unsupported = {"Shape"}, .objective = Objective::kLatency}));
  EXPECT_THAT(answer.report.fixes(),
              Contains(testing::Property(&Fix::change, HasSubstr(sizes))));
  EXPECT_THAT(answer.report.latency().assumptions(),
              Contains(HasSubstr(sizes)));
  EXPECT_THAT(answer.report.latency().assumptions(),
              Contains(HasSubstr("one pass over their data: my::Twice")));
}

TEST(ExplainTest, AFailedTestOfShapeIsNotReportedAsOneOfRank) {
  const auto small = accel::Profile::Parse(
      "op { name: 'Relu' require: 'shape(input[0]) <= 4' }");
  KERF_ASSERT_OK_AND_ASSIGN(
      const Explanation answer,
      Explain(*Chain().WithSizes({.dims = {{"batch", 9}}}), {*small}));
  EXPECT_EQ(answer.report.fallbacks(0).cause(), "shape:Relu");
  EXPECT_EQ(answer.report.fallbacks(0).reason(), "shape");
}

TEST(ExplainTest, WhatDoesNotFitTheModelIsRefused) {
  EXPECT_THAT(
      Explain(Chain(), {*accel::LoadProfile("xnnpack", graph::Dialect::kAten)}),
      FailsWith("not for onnx"));
  EXPECT_THAT(Explain(Chain(), {}, {.refused_nodes = {{"z"}}}),
              FailsWith("no node named 'z'"));
}

}  // namespace
}  // namespace kerf::partition
