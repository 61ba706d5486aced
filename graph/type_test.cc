#include "graph/type.h"

#include <optional>
#include <string_view>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

TEST(TypeTest, SpellingsReadBack) {
  for (const std::string_view text :
       {"?", "float32", "bool[]", "?[2,?]", "int4[N,3,\"2*s0\",\"7\"]",
        "sequence<int64[2]>", "scalar<int64>", "float16[1] on \"cuda:0\""}) {
    KERF_ASSERT_OK_AND_ASSIGN(const Type type, ParseType(text));
    EXPECT_EQ(ToString(type), text);
  }
  EXPECT_EQ(ToString(*ParseType(" FLOAT [ -1, 3 ]")), "float32[?,3]");
}

TEST(TypeTest, MistakesAreNamed) {
  EXPECT_THAT(ParseType("flaot32[1]"), FailsWith("mean 'float32'?"));
  EXPECT_THAT(ParseType("float32[1x3]"), FailsWith("commas between"));
  EXPECT_THAT(ParseType("float32[1"), FailsWith("']'"));
}

TEST(TypeTest, BytesAreAbsentUnlessKnown) {
  EXPECT_EQ(ParseType("int4[3]")->bytes(), 2);
  EXPECT_EQ(ParseType("float6e3m2[5]")->bytes(), 4);
  EXPECT_EQ(ParseType("float64[]")->bytes(), 8);
  EXPECT_EQ(ParseType("float32[N]")->bytes(), std::nullopt);
  EXPECT_EQ(ParseType("string[2]")->bytes(), std::nullopt);
  EXPECT_EQ(ParseType("int8[4000000000,4000000000]")->bytes(), std::nullopt);
}

}  // namespace
}  // namespace kerf::graph
