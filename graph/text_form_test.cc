#include "graph/text_form.h"

#include <string>

#include "base/testing.h"
#include "base/text_file.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

TEST(TextFormTest, EveryConstructReadsBack) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const std::string text,
      ReadTextFile("graph/testdata/everything.txt", 1 << 20));
  KERF_ASSERT_OK_AND_ASSIGN(const Graph graph, ParseText(text));
  EXPECT_EQ(ToText(graph), text);
  const NodeId last = graph.num_nodes() - 1;
  EXPECT_EQ(graph.bodies(last)[0].graph, graph.bodies(last - 1)[0].graph);
}

TEST(TextFormTest, SyntaxErrorsGiveTheLine) {
  EXPECT_THAT(ParseText("# note\n\na = F(x y)"),
              FailsWith("line 3: expected ',' or ')'"));
  EXPECT_THAT(ParseText("a = F(\"x)"), FailsWith("closed string"));
  EXPECT_THAT(ParseText("a = F() after(b)"), FailsWith("an earlier node"));
  EXPECT_THAT(ParseText("a = If() {\n t {\n"), FailsWith("expected '}'"));
  EXPECT_THAT(ParseText("a = F(v=[1, \"x\"])"), FailsWith("only numbers"));
  EXPECT_THAT(ParseText("a = F()\ndialect aten"), FailsWith("must come first"));
}

TEST(TextFormTest, NestingHasALimit) {
  const auto nested = [](int depth) {
    std::string text;
    for (int i = 0; i < depth; ++i) text += "a = If() {\nbody {\n";
    for (int i = 0; i < depth; ++i) text += "}\n}\n";
    return ParseText(text);
  };
  EXPECT_THAT(nested(kMaxNesting), IsOk());
  EXPECT_THAT(nested(kMaxNesting + 1), FailsWith("limit of 32"));
  EXPECT_THAT(nested(100'000), FailsWith("limit of 32"));
}

}  // namespace
}  // namespace kerf::graph
