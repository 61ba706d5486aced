#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "partition/report.pb.h"
#include "tools/cli/testing.h"

namespace kerf::partition {
namespace {

using cli::Outline;
using cli::ProfileFile;
using cli::ReportFor;

using ::kerf::partition::Fix;
using ::kerf::partition::Report;
using ::testing::HasSubstr;

// x -> each operator in turn.
std::string Chain(const std::vector<std::string>& ops) {
  std::string text = "n0 = input()\n";
  int n = 0;
  for (const std::string& op : ops) {
    absl::StrAppendFormat(&text, "n%d = %s(n%d)\n", n + 1, op, n);
    ++n;
  }
  return absl::StrCat(text, "return n", n);
}

TEST(AdviceTest, AnAttributeIsNamedAndItsFixJoinsThePartitions) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Report report,
      ReportFor(R"(
    x = input()
    a = Conv(x)
    p = Pad(a, mode="reflect")
    b = Conv(p)
    return b)",
                {"--min_nodes=1", "--backend=" + ProfileFile("p", R"(
      op { name: "Conv" }
      op { name: "Pad" require: "attr mode == constant" })")}));
  EXPECT_EQ(Outline(report), "p{a} p{b} host{p:attribute}");
  EXPECT_THAT(report.fallbacks(0).detail(), HasSubstr("reflect"));
  EXPECT_EQ(report.fixes(0).op(), "Pad");
  EXPECT_EQ(report.fixes(0).partitions_after(), 1);
}

TEST(AdviceTest, FixesAreRankedByPlanningAndNotByCountingNodes) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Report report,
      ReportFor(Chain({"A", "A", "Once", "A", "A", "Often", "Often", "Often"}),
                {"--supported=A"}));
  EXPECT_EQ(report.fixes(0).cause(), "Once");
}

TEST(AdviceTest, AFixIsNotRankedDownForGrowingAPieceThatWasTooSmall) {
  KERF_ASSERT_OK_AND_ASSIGN(const Report report,
                            ReportFor(Chain({"Edge", "A", "A", "Wall", "Wall2",
                                             "Wall3", "A", "Grow", "A"}),
                                      {"--supported=A"}));
  EXPECT_EQ(report.fixes(0).cause(), "Grow");
  EXPECT_EQ(report.fixes(0).partitions_after(), 2);
}

TEST(AdviceTest, CausesThatHelpOnlyTogetherMakeASequence) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Report report,
      ReportFor(Chain({"A", "A", "P", "Q", "A", "A", "Last"}),
                {"--supported=A"}));
  ASSERT_EQ(report.fix_sequence_size(), 2);
  EXPECT_EQ(report.fix_sequence(0).partitions_after(), 2);
  EXPECT_EQ(report.fix_sequence(1).partitions_after(), 1);
}

TEST(AdviceTest, BindingADimensionFoldsTheShapeArithmetic) {
  constexpr char kText[] = R"(
    x: float32[N,4] = input()
    a: float32[N,4] = Relu(x)
    s: int64[2] = Shape(a)
    b: float32[N,4] = Expand(a, s)
    return b)";
  const std::string backend = "--backend=" + ProfileFile("p", R"(
    every_op { require: "static shapes" }
    op { name: ["Relu", "Expand"] })");
  KERF_ASSERT_OK_AND_ASSIGN(const Report report, ReportFor(kText, {backend}));
  EXPECT_THAT(report.fallbacks(0).detail(), HasSubstr("N"));
  EXPECT_THAT(report.fixes(0).change(), HasSubstr("--dim=N=1"));
  EXPECT_EQ(report.fixes(0).partitions_after(), 1);
  EXPECT_EQ(Outline(ReportFor(kText, {backend, "--dim=N=1"})), "p{a b}");
  EXPECT_EQ(Outline(ReportFor(kText, {backend, "--assume_fixed=dim:N"})),
            "p{a b}");
  EXPECT_THAT(ReportFor(kText, {backend, "--assume_fixed=Shpae"}),
              FailsWith("mean 'Shape'?"));
}

TEST(AdviceTest, UnnamedDimensionsAreBoundToo) {
  KERF_ASSERT_OK_AND_ASSIGN(const Report report,
                            ReportFor(R"(
    x: float32[?,4] = input()
    s = Shape(x)
    b = Expand(x, s)
    return b)",
                                      {"--supported=Expand"}));
  EXPECT_EQ(report.fixes(0).cause(), "dim:?");
  EXPECT_THAT(report.fixes(0).change(), HasSubstr("--shape='x=float32[1,4]'"));
  EXPECT_EQ(report.fixes(0).fallbacks_after(), 0);
}

std::string RandomModel(int seed) {
  constexpr std::array kOps = {"Add", "Add", "Mul",  "Pad",
                               "Erf", "Det", "Shape"};
  constexpr std::array kTypes = {"float32[2]", "float32[2]", "int64[3]",
                                 "float32[N]", "float32[M]"};
  std::mt19937 random(seed);
  std::string text = "n0: float32[N,M] = input()\n";
  constexpr int kNodes = 24;
  for (int n = 1; n <= kNodes; ++n) {
    absl::StrAppendFormat(
        &text, "n%d: %s = %s(n%d, n%d, mode=%d)\n", n,
        kTypes[random() % kTypes.size()], kOps[random() % kOps.size()],
        n - 1 - random() % std::min(n, 2), random() % n, random() % 2);
  }
  return absl::StrCat(text, "return n", kNodes);
}

TEST(AdviceTest, AssumingAFixGivesExactlyWhatWasPredicted) {
  const std::string first = ProfileFile("p", R"(
    op { name: "Add" dtypes: "float32" }
    op { name: "Mul" require: "static shapes" }
    op { name: "Pad" require: "attr mode == 0" })");
  const std::string second = ProfileFile("q", "op { name: ['Add', 'Erf'] }");
  int checked = 0;
  for (int seed = 0; seed < 36; ++seed) {
    const std::string text = RandomModel(seed);
    SCOPED_TRACE(text);
    const std::vector<std::string> flags = {
        seed % 2 == 0 ? "--backend=" + first
                      : absl::StrCat("--backend=", first, ",", second),
        absl::StrCat("--min_nodes=", 1 + seed % 3),
        absl::StrCat("--connected=", seed % 5 == 0)};
    const auto check = [&](const Fix& fix, std::vector<std::string>& assumed) {
      assumed.push_back("--assume_fixed=" + fix.cause());
      KERF_ASSERT_OK_AND_ASSIGN(const Report after, ReportFor(text, assumed));
      EXPECT_EQ(after.partitions_size(), fix.partitions_after()) << fix.cause();
      EXPECT_EQ(after.fallbacks_size(), fix.fallbacks_after()) << fix.cause();
      EXPECT_EQ(after.summary().cut_bytes().known(), fix.cut_bytes_after())
          << fix.cause();
      ++checked;
    };
    KERF_ASSERT_OK_AND_ASSIGN(const Report report, ReportFor(text, flags));
    for (const Fix& fix : report.fixes()) {
      std::vector<std::string> alone = flags;
      check(fix, alone);
    }
    std::vector<std::string> together = flags;
    for (const Fix& step : report.fix_sequence()) check(step, together);
  }
  EXPECT_GT(checked, 200);
}

}  // namespace
}  // namespace kerf::partition
