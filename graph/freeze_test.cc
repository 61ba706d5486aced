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
std::optional<Graph> FrozenWith(std::string_view how) {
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
  std::vector<bool> deleted(graph.num_nodes(), true);
  for (const char* name : {"size", "y", "z"})
    deleted[NodeNamed(graph, name)] = false;
  return Frozen(graph, deleted);
}

TEST(FreezeTest, ADeletedTargetIsConstantAndItsReshapeWaitsForTheShape) {
  const Graph graph = FrozenWith("Gather(shape, k)").value_or(Graph());
  ASSERT_EQ(graph.num_nodes(), 5);
  EXPECT_TRUE(graph.is_constant_node(NodeNamed(graph, "target")));
  EXPECT_FALSE(graph.is_constant_node(NodeNamed(graph, "size")));
  EXPECT_THAT(graph.after(NodeNamed(graph, "y")),
              ElementsAre(NodeNamed(graph, "shape")));
}

TEST(FreezeTest, WhatDrawsIsNeverCopied) {
  EXPECT_FALSE(FrozenWith("RandomUniformLike(shape)").has_value());
}

}  // namespace
}  // namespace kerf::graph
