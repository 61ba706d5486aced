#include "partition/split/staging.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/proto_io.h"
#include "base/status_macros.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "graph/topology.h"
#include "gtest/gtest.h"
#include "partition/report.pb.h"
#include "partition/split/placement.h"

namespace kerf::split {
namespace {

using graph::Graph;
using graph::NodeId;
using graph::ParseOrDie;
using graph::ValueId;
using Names = std::vector<std::string>;

// "backend(inputs){nodes, then #literals}(outputs)" for each stage, or an
// error.
std::string Describe(const Graph& g, const absl::StatusOr<Placement>& placement,
                     const absl::flat_hash_set<NodeId>& unproved = {}) {
  if (!placement.ok()) return std::string(placement.status().message());
  const auto stages = MakeStages(g, *placement, unproved);
  if (!stages.ok()) return std::string(stages.status().message());
  const auto join = [&](std::span<const ValueId> values) {
    return absl::StrJoin(values, ",", [&](std::string* out, ValueId v) {
      *out += g.value_name(v);
    });
  };
  return absl::StrJoin(*stages, " ", [&](std::string* out, const Stage& stage) {
    Names held;
    for (const NodeId n : stage.part.nodes) held.push_back(g.node_name(n));
    for (const ValueId v : stage.part.literals) {
      held.push_back("#" + g.value_name(v));
    }
    absl::StrAppend(out, stage.backend, "(", join(stage.part.inputs), "){",
                    absl::StrJoin(held, ","), "}(", join(stage.part.outputs),
                    ")");
  });
}

absl::StatusOr<Placement> ByPlan(const Graph& g, std::string_view text) {
  partition::Report plan;
  KERF_RETURN_IF_ERROR(ParseTextproto(text, "plan", plan));
  return PlaceByNames(g, plan);
}

constexpr std::string_view kChain = R"(
  x = input()
  m = input()
  w = weight()
  c = Neg(w)
  a = Add(x, c)
  side = Abs(m)
  u = Sin(a)
  dead = Cos(a)
  b = Sum(u, c, side)
  return b)";

constexpr std::string_view kMeasured = R"(
  x: float32[2,3] = input()
  y = input()
  t: float32[2,3] = Relu(x)
  s = Shape(t)
  r = Reshape(y, s)
  return r)";

TEST(StagingTest, ConstantsAreCopiedAndDeadNodesDropped) {
  const Graph g = ParseOrDie(kChain);
  EXPECT_EQ(Describe(g, ByPlan(g, R"(
              partitions { backend: "npu" nodes: [ "b", "c" ] }
              partitions { backend: "gpu" nodes: "dead" }
              partitions { backend: " Host" nodes: "u" }
              partitions { backend: "npu" nodes: [ "a", "c" ] })")),
            "npu(x){c,a}(a) host(m,a){side,u}(side,u) npu(side,u){c,b}(b)");
}

TEST(StagingTest, BadPlansAreNamed) {
  const Graph g = ParseOrDie(kChain);
  EXPECT_THAT(ByPlan(g, "partitions { nodes: 'sied' }"),
              FailsWith("did you mean 'side'?"));
  EXPECT_THAT(ByPlan(g, "partitions { nodes: 'a' } partitions { nodes: 'a' }"),
              FailsWith("'a' is placed twice"));
  EXPECT_THAT(ByPlan(g, "partitions { nodes: ['a', 'b'] }"),
              FailsWith("partition 0 (a) -> u -> partition 0 (b)"));
  EXPECT_THAT(ByPlan(g, "model { fingerprint: '0' }"),
              FailsWith("different model"));
}

TEST(StagingTest, AnInputThatIsOnlyMeasuredIsStillDeclared) {
  const Graph g = ParseOrDie(kMeasured);
  EXPECT_EQ(Describe(g, ByPlan(g, "partitions { nodes: 'r' }")),
            "device(x,y){r,#s}(r)");
}

TEST(StagingTest, AnUnprovedSizeIsCheckedByALaterStage) {
  const Graph g = ParseOrDie(kMeasured);
  const NodeId s = NodeNamed(g, "s");
  EXPECT_EQ(Describe(g, ByPlan(g, "partitions { nodes: 'r' }"), {s}),
            "device(y){r,#s}(r) host(x){t}(t) host(t){}(t)");
  EXPECT_EQ(Describe(g, ByPlan(g, "partitions { nodes: 't' }"), {s}),
            "device(x){t}(t) host(y,t){r,#s}(r)");
  EXPECT_EQ(Describe(g, PlaceBetween(g, Names{"y,t"}, {}), {s}),
            "host(y,t){s,r}(r)");
}

TEST(StagingTest, ACutHoldsJustWhatItsValuesNeed) {
  const Graph g = ParseOrDie(kChain);
  EXPECT_EQ(Describe(g, PlaceAtValues(g, Names{"a"})),
            "host(x){c,a}(a) host(m,a){c,side,u,b}(b)");
  EXPECT_EQ(Describe(g, PlaceAtValues(g, Names{"u, side", "a"})),
            "host(x){c,a}(a) host(m,a){side,u}(side,u) host(side,u){c,b}(b)");
  EXPECT_THAT(PlaceAtValues(g, Names{"c"}), FailsWith("is a constant"));
  EXPECT_THAT(PlaceAtValues(g, Names{"x"}), FailsWith("is an input"));
  EXPECT_THAT(PlaceAtValues(g, Names{"b"}), FailsWith("read by no node"));
}

TEST(StagingTest, APartHasTheSignatureAskedFor) {
  const Graph g = ParseOrDie(kChain);
  EXPECT_EQ(Describe(g, PlaceBetween(g, Names{"m,a,x"}, Names{"b,u,a"})),
            "host(m,a,x){c,side,u,b}(b,u,a)");
  EXPECT_EQ(Describe(g, PlaceBetween(g, {}, Names{"u"})), "host(x){c,a,u}(u)");
  EXPECT_THAT(Describe(g, PlaceBetween(g, Names{"a"}, {})),
              ::testing::HasSubstr("also depend on 'm'"));
}

}  // namespace
}  // namespace kerf::split
