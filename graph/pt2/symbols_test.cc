#include "graph/pt2/symbols.h"

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::graph::pt2 {
namespace {

// $a and $b stand for symbols as torch spells them.
Expression Evaluate(std::string_view repr,
                    const Symbols::Bindings& bound = {}) {
  return Symbols(bound).Evaluate(absl::StrReplaceAll(
      repr, {{"$a", "Symbol('s1', positive=True, integer=True)"},
             {"$b", "Symbol('u0', integer=True)"}}));
}

TEST(SymbolsTest, SpellsAndEvaluatesAsPythonDoes) {
  const struct {
    std::string_view repr, text;
    int64_t value;  // With s1 = 7 and u0 = 3.
  } cases[] = {
      {"$a", "s1", 7},
      {"Add(Mul(Integer(2), $a), Integer(-1))", "2*s1-1", 13},
      {"Add($a, Mul(Integer(-1), $b))", "s1-u0", 4},
      {"Mul($b, FloorDiv(Add($a, Integer(1)), Integer(2)))", "u0*((s1+1)//2)",
       12},
      {"Add($b, FloorDiv(Mul(Integer(-1), $a), Integer(2)))", "u0+(-s1)//2",
       -1},
      {"PythonMod(Mul(Integer(-1), $a), $b)", "(-s1)%u0", 2},
      {"Pow($a, Integer(2))", "s1**2", 49},
      {"Max(Integer(1), $a, $b)", "max(1,s1,u0)", 7},
      {"CeilToInt(IntTrueDiv($a, Integer(2)))", "ceil(s1/2)", 4},
      {"TruncToInt(Mul(Float('1.5', precision=53), ToFloat($a)))",
       "int(1.5*float(s1))", 10},
      {"BitwiseFn_bitwise_and(Add($a, $b), Integer(-8))", "bitand(s1+u0,-8)",
       8},
      {"Piecewise(ExprCondPair($a, LessThan($a, $b)), ExprCondPair($b, true))",
       "cases(s1<=u0:s1,u0)", 3},
      {"And(GreaterThan($a, $b), Unequality($b, Integer(3)))",
       "all(s1>=u0,u0!=3)", 0},
  };
  for (const auto& [repr, text, value] : cases) {
    EXPECT_EQ(Evaluate(repr).text, text);
    EXPECT_EQ(Evaluate(repr).value, std::nullopt) << repr;
    EXPECT_EQ(Evaluate(repr, {{"s1", 7}, {"u0", 3}}).value, value) << repr;
  }
}

TEST(SymbolsTest, FloatsRoundAsDoublesDo) {
  // 0.7 * 10 is 7 in double precision, and a little less exactly.
  EXPECT_EQ(Evaluate("TruncToInt(Mul(Float('0.7', precision=53), ToFloat($a)))",
                     {{"s1", 10}})
                .value,
            7);
}

TEST(SymbolsTest, FillsInOnlyWhatIsBoundAndListsAll) {
  Symbols symbols({{"s1", 4}});
  EXPECT_EQ(symbols.Evaluate("Mul(Symbol('s1'), Symbol('s2'))").text, "4*s2");
  EXPECT_THAT(symbols.seen(), testing::ElementsAre("s1", "s2"));
}

TEST(SymbolsTest, OverflowDivisionByZeroAndUnknownFunctionsHaveNoValue) {
  for (const std::string_view repr :
       {"Mul($a, $a)", "FloorDiv($a, Integer(0))", "Mod($a, Integer(0))",
        "Pow($a, $a)", "Novel($a)", "Not($a, $a)"}) {
    EXPECT_EQ(Evaluate(repr, {{"s1", int64_t{1} << 40}}).value, std::nullopt)
        << repr;
  }
}

TEST(SymbolsTest, WhatCannotBeReadIsUnknown) {
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "Add(";
  for (const std::string_view repr : std::initializer_list<std::string_view>{
           "", "Add(", "Add()", "Symbol('s", "$a $b", deep}) {
    EXPECT_EQ(Evaluate(repr).text, "");
  }
}

}  // namespace
}  // namespace kerf::graph::pt2
