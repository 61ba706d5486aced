// From an ONNX file to stages and a report, with Kerf's public targets alone.

#include <string>

#include "accel/profiles/catalog.h"
#include "cudagraphs/planning/capture.h"
#include "envinfo/collect.h"
#include "gmock/gmock.h"
#include "graph/model.h"
#include "gtest/gtest.h"
#include "partition/explain/explain.h"
#include "partition/render/render.h"
#include "partition/split/split.h"

namespace {

const char* model_path;

TEST(PipelineTest, ExplainsSplitsAndRendersAModel) {
  const auto model =
      kerf::graph::Model::Load(model_path, {.dims = {{"batch", 1}}});
  ASSERT_TRUE(model.ok()) << model.status();
  const auto nnapi =
      kerf::accel::LoadProfile("nnapi", model->graph().dialect());
  ASSERT_TRUE(nnapi.ok()) << nnapi.status();

  const auto answer = kerf::partition::Explain(*model, {*nnapi});
  ASSERT_TRUE(answer.ok()) << answer.status();
  const auto text = kerf::render::Render(*model, answer->report);
  ASSERT_TRUE(text.ok()) << text.status();
  EXPECT_THAT(*text,
              testing::StartsWith("padded_cnn.onnx on nnapi: 2 partitions"));

  const std::string folder = testing::TempDir() + "stages";
  const auto manifest = kerf::split::Split(*model, *answer, {.folder = folder});
  ASSERT_TRUE(manifest.ok()) << manifest.status();
  ASSERT_EQ(manifest->stages_size(), 3);
  EXPECT_TRUE(
      kerf::graph::Model::Load(folder + "/" + manifest->stages(2).file()).ok());
}

TEST(PipelineTest, PlansACaptureForItsOwnTraffic) {
  const auto model = kerf::graph::Model::Load(model_path);
  ASSERT_TRUE(model.ok()) << model.status();
  const auto plan = kerf::cudagraphs::PlanCapture(
      *model,
      {.budget = 2, .histogram = {{.bins = {{1, 500}, {2, 1}, {8, 200}}}}});
  ASSERT_TRUE(plan.ok()) << plan.status();
  EXPECT_THAT(plan->sizes(), testing::ElementsAre(1, 8));
}

TEST(PipelineTest, CollectsTheEnvironment) {
  const auto report = kerf::envinfo::Collect();
  ASSERT_TRUE(report.ok()) << report.status();
  EXPECT_THAT(report->os(), testing::Not(testing::IsEmpty()));
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  model_path = argv[1];
  return RUN_ALL_TESTS();
}
