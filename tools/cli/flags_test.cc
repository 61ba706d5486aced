#include "tools/cli/flags.h"

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::cli {
namespace {

using ::testing::ElementsAre;

class FlagsTest : public testing::Test {
 protected:
  FlagsTest() {
    flags_.AddBool("connected", "", &connected_);
    flags_.AddInt("min_nodes=N", "", 0, &min_nodes_);
    flags_.AddRepeated("dim=NAME=N", "", &dims_);
    flags_.AddChoice("format", "", {"text", "json"}, &format_);
  }
  absl::StatusOr<std::vector<std::string>> Parse(
      const std::vector<std::string>& arguments) {
    return flags_.Parse(arguments);
  }

  Flags flags_;
  bool connected_ = false;
  int64_t min_nodes_ = 2;
  std::vector<std::string> dims_;
  std::string format_;
};

TEST_F(FlagsTest, TakesEverySpelling) {
  EXPECT_THAT(Parse({"--min-nodes", "7", "a", "--dim=N=1", "--dim", "M=2",
                     "--connected", "b", "--", "--c"}),
              IsOkAndHolds(ElementsAre("a", "b", "--c")));
  EXPECT_EQ(min_nodes_, 7);
  EXPECT_THAT(dims_, ElementsAre("N=1", "M=2"));
  EXPECT_TRUE(connected_);
  EXPECT_FALSE(flags_.WasGiven("format"));
  EXPECT_THAT(Parse({"--no-connected"}), IsOk());
  EXPECT_FALSE(connected_);
}

TEST_F(FlagsTest, MistakesAreNamed) {
  EXPECT_THAT(Parse({"--conected"}), FailsWith("mean '--connected'?"));
  EXPECT_THAT(Parse({"--format=jsno"}), FailsWith("mean 'json'?"));
  EXPECT_THAT(Parse({"--min_nodes=-1"}), FailsWith("0 or more"));
  EXPECT_THAT(Parse({"--dim", "--connected"}), FailsWith("--dim=NAME=N"));
  EXPECT_THAT(Parse({"--nodim"}), FailsWith("unknown flag --nodim"));
}

absl::StatusOr<int64_t> ParseByteCount(const std::string& text) {
  Flags flags;
  std::optional<int64_t> bytes;
  flags.AddBytes("size=SIZE", "", &bytes);
  const std::vector<std::string> words = {"--size=" + text};
  absl::Status status = flags.Parse(words).status();
  if (!status.ok()) return status;
  return bytes.value_or(-1);
}

TEST(ParseByteCountTest, TakesDecimalAndBinaryUnits) {
  EXPECT_THAT(ParseByteCount("4096"), IsOkAndHolds(4096));
  EXPECT_THAT(ParseByteCount("12B"), IsOkAndHolds(12));
  EXPECT_THAT(ParseByteCount("2k"), IsOkAndHolds(2048));
  EXPECT_THAT(ParseByteCount("8 MiB"), IsOkAndHolds(8 << 20));
  EXPECT_THAT(ParseByteCount("1.5GB"), IsOkAndHolds(1'500'000'000));
  EXPECT_THAT(ParseByteCount("1e6"), IsOkAndHolds(1'000'000));
}

TEST(ParseByteCountTest, RefusesAllElse) {
  for (const char* text :
       {"", "MB", "-1", "nan", "inf", "1e30", "3ib", "8 bits"}) {
    EXPECT_THAT(ParseByteCount(text), FailsWith("such as 4096")) << text;
  }
}

TEST(PathFlagTest, OnlyAPathStartsAtHome) {
  setenv("HOME", "/somewhere", /*replace=*/1);
  Flags flags;
  std::string folder, name;
  flags.AddString("out=DIR", "", &folder);
  flags.AddString("at=VALUE", "", &name);
  const std::vector<std::string> words = {"--out=~/x", "--at=~/x"};
  ASSERT_THAT(flags.Parse(words), IsOk());
  EXPECT_EQ(folder, "/somewhere/x");
  EXPECT_EQ(name, "~/x");
}

}  // namespace
}  // namespace kerf::cli
