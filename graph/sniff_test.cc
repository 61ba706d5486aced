#include "graph/sniff.h"

#include <string_view>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

using std::string_view_literals::operator""sv;

TEST(SniffTest, KnowsWhatItReads) {
  EXPECT_THAT(Sniff("\x08\x08\x12\x07pytorch"),
              IsOkAndHolds(FileFormat::kOnnx));
  EXPECT_THAT(Sniff("\x08\x08\x12\x04ORTM"), IsOkAndHolds(FileFormat::kOnnx));
  EXPECT_THAT(Sniff("PK\x03\x04"), IsOkAndHolds(FileFormat::kZip));
  EXPECT_THAT(Sniff("\n\nkerf.graph\x10\x01"),
              IsOkAndHolds(FileFormat::kProto));
  EXPECT_THAT(Sniff("\xEF\xBB\xBFx = input()\r\n"),
              IsOkAndHolds(FileFormat::kText));
  EXPECT_THAT(Sniff("# RNET12\nx = input()"), IsOkAndHolds(FileFormat::kText));
  EXPECT_THAT(Sniff("\xFF\xFEx\0=\0"sv), IsOkAndHolds(FileFormat::kText));
}

TEST(SniffTest, SaysWhatOtherFilesAre) {
  EXPECT_THAT(Sniff(""), FailsWith("empty"));
  EXPECT_THAT(Sniff("version https://git-lfs.github.com/spec/v1\n"),
              FailsWith("Git LFS"));
  EXPECT_THAT(Sniff("\n<!DOCTYPE HTML>"), FailsWith("HTML page"));
  EXPECT_THAT(Sniff("\x80\x04\x95\0\0"sv), FailsWith("pickle"));
  EXPECT_THAT(Sniff("\x80\x02\0\0\0\0\0\0{\"w\""sv), FailsWith("safetensors"));
  EXPECT_THAT(Sniff("\x08\x01\0\0\0\0\0\0{\"w\""sv), FailsWith("safetensors"));
  EXPECT_THAT(Sniff("\x14\0\0\0ORTM"sv), FailsWith(".ort file"));
  EXPECT_THAT(Sniff("\x08\0\0\0ORTM"sv), FailsWith(".ort file"));
  EXPECT_THAT(Sniff("Entry not found"),
              FailsWith("starts \"Entry not found\""));
}

}  // namespace
}  // namespace kerf::graph
