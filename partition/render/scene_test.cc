#include "partition/render/scene.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/proto_io.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "gtest/gtest.h"
#include "partition/render/phrases.h"
#include "partition/report.pb.h"

namespace kerf::render {
namespace {

using ::testing::ElementsAre;

TEST(SceneTest, HostNodesWaitForTheirReadersAndValuesCountOnceForEachCut) {
  const graph::Graph graph = graph::ParseOrDie(R"(
    x: float32[4] = input()
    w: float32[4] = weight()
    folded = Neg(w)
    early = Sin(x)
    a: float32[4] = Relu(x)
    dead_end = Sin(a)
    b: float32[4] = Add(a, a)
    c: float32[4] = Sum(a, b, early, folded)
    return c, dead_end)");
  partition::Report report;
  ASSERT_THAT(ParseTextproto(R"(
    backends { name: "gpu" } backends { name: "npu" }
    partitions { backend: "npu" nodes: "a" }
    partitions { backend: "gpu" nodes: "b" }
    partitions { backend: "npu" nodes: "c" }
    fallbacks { node: "early" } fallbacks { node: "dead_end" })",
                             "report", report),
              IsOk());
  const Scene scene(graph, report);

  std::vector<std::string> steps, cuts;
  for (const Step& step : scene.steps) {
    steps.push_back(
        absl::StrCat(step.backend, ":", graph.node_name(step.nodes[0])));
  }
  for (const Crossing& cut : scene.cuts) {
    cuts.push_back(
        absl::StrCat(cut.from, ">", cut.to, " ", BytesText(cut.bytes)));
  }
  EXPECT_THAT(steps,
              ElementsAre("1:a", "-1:dead_end", "0:b", "-1:early", "1:c"));
  EXPECT_THAT(cuts, ElementsAre("0>1 16 B", "0>2 16 B", "0>4 16 B", "2>4 16 B",
                                "3>4 unknown bytes"));
  EXPECT_EQ(scene.step_of[NodeNamed(graph, "folded")], kNoStep);
}

}  // namespace
}  // namespace kerf::render
