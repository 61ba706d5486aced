#include "graph/dim_expression.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

std::optional<int64_t> WithNFive(std::string_view text) {
  return DimExpression(text).Evaluate([](std::string_view name) {
    return name == "n" ? std::optional<int64_t>(5) : std::nullopt;
  });
}

TEST(DimExpressionTest, FollowsPrecedence) {
  EXPECT_EQ(WithNFive("n + 1"), 6);
  EXPECT_EQ(WithNFive("1+2*n-3"), 8);
  EXPECT_EQ(WithNFive("Max(1, n%3)*min(n,4)"), 8);
  EXPECT_EQ(WithNFive("((n - 1)//2) + 1"), 3);
}

TEST(DimExpressionTest, SymbolsAreNeitherNumbersNorFunctions) {
  EXPECT_THAT(DimExpression("floor(h/2) + 3*s0").symbols(),
              testing::ElementsAre("h", "s0"));
}

TEST(DimExpressionTest, AnythingElseHasNoSize) {
  for (const char* text :
       {"", "7", "m", "n+m", "n/2", "n**2", "(n", "n n", "n-6", "n//0",
        "(n-6)//2+9", "n*9223372036854775807"}) {
    EXPECT_EQ(WithNFive(text), std::nullopt) << text;
  }
  EXPECT_EQ(WithNFive(std::string(1'000'000, '(')), std::nullopt);
}

}  // namespace
}  // namespace kerf::graph
