#include "graph/freeze.h"

#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

using ::testing::ElementsAre;

// `size` is worked out by `how`, and read by a deleted Concat and a live Neg.
std::optional<Graph> FrozenWith(std::string_view how,
                                Fate of_size = Fate::kRuns) {
  const Graph graph = ParseOrDie(absl::StrCat(R"(
    x: float32[n,4] = input()
    k: int64[1] = weight() is [0]
    shape: int64[2] = Shape(x)
    size: int64[1] = )",
                                              how, R"(
    target: int64[2] = Concat(size, k, axis=0)
    y = Reshape(x, target)
    z = Neg(size)
    return y, z)"));
  std::vector<Fate> fates(graph.num_nodes(), Fate::kRuns);
  fates[NodeNamed(graph, "size")] = of_size;
  fates[NodeNamed(graph, "target")] = Fate::kDeleted;
  return Frozen(graph, fates);
}

TEST(FreezeTest, ADeletedTargetIsConstantAndItsReshapeWaitsForTheShape) {
  const Graph graph = FrozenWith("Gather(shape, k)").value_or(Graph());
  ASSERT_EQ(graph.num_nodes(), 5);
  EXPECT_TRUE(graph.is_constant_node(NodeNamed(graph, "target")));
  EXPECT_FALSE(graph.is_constant_node(NodeNamed(graph, "size")));
  EXPECT_THAT(graph.after(NodeNamed(graph, "y")),
              ElementsAre(NodeNamed(graph, "shape")));
}

TEST(FreezeTest, WhatDrawsOrIsPinnedIsNeverCopied) {
  EXPECT_FALSE(FrozenWith("Gather(shape, k)", Fate::kPinned).has_value());
  EXPECT_FALSE(FrozenWith("RandomUniformLike(shape)").has_value());
}

}  // namespace
}  // namespace kerf::graph
