#include "graph/ops/table.h"

#include <optional>
#include <string>

#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/ops/nodes.h"
#include "graph/ops/pattern.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::ops {
namespace {

// Of the node y, which reads a weight w and an input x.
template <typename Question>
bool Ask(const std::string& call, const Question& question) {
  const graph::Graph graph = graph::ParseOrDie(
      "dialect aten\nw = weight()\nx: float32[2,3] = input()\ny = " + call +
      "\nreturn y");
  return question(graph, NodeNamed(graph, "y"));
}

bool Folds(const std::string& call) {
  return Ask(call, [](const graph::Graph& graph, graph::NodeId node) {
    return graph.is_constant_node(node);
  });
}

TEST(TableTest, ANameFindsItsRowUnderEverySpelling) {
  EXPECT_TRUE(Find("aten.transpose.int").Has(kAliasesFirst));
  EXPECT_TRUE(Find("aten.transpose_").Has(kNoKernel));
  EXPECT_EQ(Find("aten.addmm_.default").cost.family, Cost::Family::kMatMul);
  EXPECT_TRUE(Find("com.microsoft::DequantizeLinear").Has(kDequantizes));
  for (const char* name : {"aten.add_.Tensor", "aten.__iand__.Tensor"}) {
    EXPECT_TRUE(Find(name).Has(kInPlace)) << name;
  }
  for (const char* name : {"aten.__and__.Tensor", "operator.and_", "my::Op_"}) {
    EXPECT_FALSE(Find(name).Has(kInPlace)) << name;
  }
}

TEST(TableTest, AnOperatorWithNoRowIsUnknown) {
  EXPECT_TRUE(Find("Concat").Has(kListed));
  EXPECT_TRUE(Find("aten.cat.default").Has(kListed));
  for (const char* name : {"Rellu", "my::Relu", "aten.newer.default", ""}) {
    EXPECT_FALSE(Find(name).Has(kListed)) << name;
  }
}

TEST(TableTest, ADrawFoldsOnlyWhenItIsSwitchedOff) {
  EXPECT_FALSE(Folds("aten.native_dropout.default(w, p=0.5)"));
  EXPECT_TRUE(Folds("aten.native_dropout.default(w, p=0.5, train=0)"));
  EXPECT_TRUE(Folds("aten.scaled_dot_product_attention.default(w, w, w)"));
  EXPECT_FALSE(
      Folds("aten.scaled_dot_product_attention(w, w, w, dropout_p=0.1)"));
}

TEST(TableTest, EveryMeasureOfAFixedShapeFolds) {
  EXPECT_TRUE(Folds("aten.sym_size.int(x, dim=1)"));
  EXPECT_TRUE(Folds("aten.sym_numel.default(x)"));
  EXPECT_FALSE(Folds("aten.sym_stride.int(x, dim=1)"));
}

TEST(TableTest, AViewLaunchesNothing) {
  EXPECT_FALSE(Ask("aten.swapaxes.default(x)", graph::LaunchesWork));
  EXPECT_TRUE(Ask("aten.contiguous.default(x)", graph::LaunchesWork));
}

TEST(TableTest, RevisionsAndDefaultsFollowTheOpset) {
  EXPECT_EQ(SameRevision("Relu", 14, 20), true);
  EXPECT_EQ(SameRevision("Relu", 13, 14), false);
  EXPECT_EQ(SameRevision("Relu", 14, 99), std::nullopt);
  EXPECT_THAT(FindDefault("Softmax", 11, "axis")->numbers,
              testing::ElementsAre(1));
  EXPECT_THAT(FindDefault("Softmax", 13, "axis")->numbers,
              testing::ElementsAre(-1));
}

TEST(PatternTest, ADomainMayBeSpeltInEitherWayOrLeftOut) {
  for (const char* text :
       {"Gelu", "com.microsoft::Gelu", R"(com\.microsoft\.Gelu)"}) {
    EXPECT_TRUE(graph::OpPattern::Compile("split_at", text)
                    ->Matches({"com.microsoft", "Gelu"}))
        << text;
  }
}

}  // namespace
}  // namespace kerf::ops
