#include "cudagraphs/planning/histogram.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/testing.h"
#include "cudagraphs/planning/sizes.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::cudagraphs {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;

absl::StatusOr<Histogram> Read(std::string_view text) {
  return ReadHistogram(WriteTestFile("histogram", text));
}

auto HasTheBins() {
  return IsOkAndHolds(
      Field(&Histogram::bins, ElementsAre(Bin{2, 1200}, Bin{8, 5})));
}

TEST(HistogramTest, ReadsTheWaysThatPeopleSaveOne) {
  for (const std::string_view text : {
           "2,1200\n8,5",
           "batch_size,count\n8,5\n2,1200\n",
           "Batch Size\tCount\n2\t1,200\n8\t5\n",
           "sep=;\nbatch;count\n2;1 200\n8;5,0\n;\n;\n",
           "batch;count\n2;1\u00a0200\n8;5\n",
           "batch;count\n2;1.200,00\n8;5\n",
           "\"bs\", \"n\"\n\"2\", \"1,200\"\n\"8\", \"5\"\n",
           "count,batch_size\n1200,2\n5,8\n",
           "batch_count,batch\n1200,2\n5,8\n",
           "num_batches,num_tokens\n1200,2\n5,8\n",
           "num_requests,count\n2,1200\n8,5\n",
           "Gr\u00f6\u00dfe;Anzahl\n2;1200\n8;5\n",
           ",batch_size,count\n0,2,1200\n1,8,5\n",
           "host,count,share,size\na,1200,99.6%,2\nb,5,0.4%,8\n",
           "Sizes\nExported,2026\n\nsize,count\nrows,times\n2,1200\n\n8,5\n",
           "# count,my own name\n1200,2\n5,8\n",
           "From 3 days, 4 hosts\n2,1200\n8,5\n",
           "2 1,200\n8 5\n",
           "# count size\n  1200 2\n     5 8\n",
           "# 3 days, 4 hosts\n2 1200 # decode\n# quiet\n8 5\n",
           "```\n| size | count |\n|---|--:|\n| 2 | 1200 |\n| 8 | 5 |\n```\n",
           "size,count,\n2.0,1.2e3,\n8,5.00,\nTotal,1205,\n",
           "size,count\n2,1000\n0,0\n4,0\nsize,count\n2,200\n8,5\n",
       }) {
    EXPECT_THAT(Read(text), HasTheBins()) << text;
  }
}

TEST(HistogramTest, ReadsWhatPandasAndDatabasesPrint) {
  for (const std::string_view text : {
           "   batch_size  count\n0           2   1200\n1           8      5\n",
           "   count  size\n7   1200     2\n3      5     8\n",
           "Count  Batch size\n0   1200   2\n1   5   8\n\n[2 rows x 2 columns]",
           "   batch_size     0\n0           2  1200\n1           8     5\n",
           "batch_size\n2    1200\n8       5\nName: count, dtype: int64\n",
           "2    1200\n8       5\nName: batch_size, dtype: int64\n",
           ">>> g.size()\nbs\n2    1200\n8       5\ndtype: int64\n>>> ",
           "      count   ms\nsize            \n2      1200  1.5\n8         5  "
           "1.5",
           "batch_size,0\n2,1200\n8,5\n",
           " size | count\n------+------\n    2 |  1200\n    8 |     5\n(2 "
           "rows)",
           "┌──────┬──────┐\n│ count_star() │ size │\n│ int64 │ int32 │\n"
           "├──────┼──────┤\n│ 1200 │ 2 │\n│ 5 │ 8 │\n└──────┴──────┘\n",
           "+--+--+\n| bs | n |\n| 2 | 1200 |\n| 8 | 5 |\n2 rows in set (0.01 "
           "sec)",
           "Count  Batch size\n1200 2\n5 8\n",
           "count size\n   1200 2\n      5 8\n",
       }) {
    EXPECT_THAT(Read(text), HasTheBins()) << text;
  }
}

TEST(HistogramTest, NamesThatSayWhichIsWhichHoldInEitherOrder) {
  using Names = std::pair<std::string, std::string>;
  for (const auto& [size, count] : {
           Names{"token_count", "steps"},
           {"num_reqs", "iterations"},
           {"requestCount", "numBatches"},
           {"tokens per step", "frequency"},
           {"concurrency", "count"},
           {"batch_size", "request_count"},
           {"num_tokens", "n"},
       }) {
    EXPECT_THAT(Read(absl::StrCat(size, ",", count, "\n2,1200\n8,5")),
                HasTheBins())
        << size;
    const auto swapped = Read(absl::StrCat(count, ",", size, "\n1200,2\n5,8"));
    ASSERT_THAT(swapped, HasTheBins()) << size;
    EXPECT_EQ(swapped->columns.size.index, 1);
    EXPECT_EQ(swapped->columns.count.name, count);
  }
  EXPECT_THAT(Read("n,batches\n2,1200\n8,5"), HasTheBins());
}

TEST(HistogramTest, StopsAtNamesThatLeaveADoubt) {
  using Case = std::pair<std::string_view, std::string_view>;
  for (const auto& [header, error] : {
           Case{"timestamp,batch_size", "column 1 'timestamp' is neither"},
           {"batch_size,latency_ms", "'latency_ms' is neither"},
           {"num_reqs,total_time", "'total_time' is neither"},
           {"step,batch_size", "'step' may be no count"},
           {"batch_size,loss", "'loss' may be no count"},
           {"batch_size,num_tokens", "'num_tokens' may be no count"},
           {",batch_size", "column 1 '' may be no count"},
           {"batches,n", "either column 1 'batches' or column 2 'n'"},
           {"requests,tokens", "'requests' or column 2 'tokens'"},
       }) {
    EXPECT_THAT(
        Read(absl::StrCat(header, "\n2,1200\n8,5")),
        AllOf(FailsWith(error), FailsWith("call the sizes batch_size")));
  }
}

TEST(HistogramTest, ReadsOnPastTheFirstLines) {
  std::string text;
  for (int i = 0; i < 1200; ++i) text += "# A long preamble\n";
  for (int i = 0; i < 1200; ++i) text += "count;size\n1;2\n";
  EXPECT_THAT(Read(text + "5;8\nTotal;1205"), HasTheBins());
  EXPECT_THAT(Read(text + "x;8"), FailsWith("line 3601: the count 'x'"));
}

TEST(HistogramTest, NamesWhatItCannotRead) {
  using Case = std::pair<std::string_view, std::string_view>;
  for (const auto& [text, error] : {
           Case{"", "no rows"},
           {"size,count\n", "no rows"},
           {std::string_view("PK\3\4\0", 5), "not a text file"},
           {"size\n2\n8\n", "line 2: expected a batch size and a count"},
           {"1,2,3\n", "line 1: there are 3 columns"},
           {"size,count\n2,1,200\n", "line 2: there are more numbers"},
           {"2,5\n8,1,200\n", "line 2: there are more numbers"},
           {"size;count\n2;1.200\n", "'1.200' may have a decimal point"},
           {"size,count\nn/a,7\n8,5\n", "line 2: the batch size 'n/a' is not"},
           {"l6,7\n8,5\n", "line 1: the batch size 'l6' is not"},
           {"size,count\n,7\n8,5\n", "line 2: the batch size is missing"},
           {"2,5\n#DIV/0!,7\n", "line 2: the batch size '#DIV/0!'"},
           {"2,many\n8,5\n", "line 1: the count 'many' is not a number"},
           {"2,5\n8\n", "line 2: the count is missing"},
           {"2,5\nfoo,bar\n", "line 2: the count 'bar'"},
           {"2,5\n8,inf\n", "'inf' is not a number"},
           {"2,0.25\n", "not a whole number"},
           {"0,5\n", "'0' must be from 1"},
           {"2,-5\n", "'-5' must be from 0"},
           {"2,1e30\n", "too large"},
           {"1000000,9000000000000000\n", "scale them"},
           {"   1200 2\n      5 8\n", "line 1: if uniq -c wrote this"},
           {"size count\n2 1 200\n", "line 2: there are more numbers"},
           {"size,steps,calls\n2,3,4\n", "line 1: several columns"},
           {"size\n2    9\n    ..\n8    5\n", "line 3: rows were left out"},
           {"size\n2    9\nName: loss, dtype: int64", "line 3: if this series"},
           {"2,0\n", "every count is 0"},
       }) {
    EXPECT_THAT(Read(text), FailsWith(error)) << text;
  }
}

}  // namespace
}  // namespace kerf::cudagraphs
