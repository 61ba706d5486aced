#include "partition/render/text.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "partition/render/phrases.h"
#include "partition/report.pb.h"
#include "tools/cli/testing.h"

namespace kerf::render {
namespace {

using cli::ProfileFile;
using cli::ReportFor;

using ::kerf::partition::Report;
using ::testing::HasSubstr;

TEST(TextReportTest, LeadsWithTheAnswerAndKeepsNamesAsText) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Report report,
      ReportFor(R"(
    x: float32[256] = input()
    a: float32[256] = Relu(x)
    u: float32[256] = Erf(a) @"\033[2J"
    b = Relu(u)
    return b)",
                {"--min_nodes=1", "--backend=" + ProfileFile("npu", R"(
      op { name: "Relu" caveat: "needs firmware 2" })")}));
  const std::string text = TextReport(report, {});
  EXPECT_THAT(text,
              testing::StartsWith("m.txt on npu: 2 partitions, 67% of nodes "
                                  "offloaded, 2.0 KiB crossing cuts\n"));
  EXPECT_THAT(text, HasSubstr("2 ->  1 partition,"));
  EXPECT_THAT(text, HasSubstr("#0 -> Erf \\x1b[2J -> #1"));
  EXPECT_THAT(text, HasSubstr("Relu: needs firmware 2"));
  EXPECT_EQ(text.find('\033'), std::string::npos);
}

TEST(TextReportTest, FitsAScreenHoweverBadThePlan) {
  std::string model = "a0 = input()\n";
  for (int i = 0; i < 200; ++i) {
    absl::StrAppendFormat(&model, "u%d = Op%d(a%d)\na%d = Relu(u%d)\n", i, i, i,
                          i + 1, i);
  }
  KERF_ASSERT_OK_AND_ASSIGN(
      const Report report,
      ReportFor(model, {"--supported=Relu", "--min_nodes=1"}));
  const std::string text = TextReport(report, {});
  EXPECT_LE(std::ranges::count(text, '\n'), 40) << text;
  EXPECT_THAT(text, HasSubstr("and 194 more causes"));
}

TEST(TextReportTest, RoundingNeverClaimsAllOrNothing) {
  EXPECT_EQ(PercentText(99.99), "99.9%");
  EXPECT_EQ(PercentText(0.01), "under 1%");
}

}  // namespace
}  // namespace kerf::render
