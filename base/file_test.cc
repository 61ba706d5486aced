#include "base/file.h"

#include <string>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf {
namespace {

TEST(FileTest, ReadErrorsNameTheCause) {
  EXPECT_THAT(ReadFile("absent", 9), FailsWith("absent: No such file"));
  EXPECT_THAT(ReadFile(testing::TempDir(), 9), FailsWith("is a directory"));
  EXPECT_THAT(ReadFile(WriteTestFile("big", "12345"), 4), FailsWith("4 B"));
  EXPECT_THAT(ReadFile("/dev/zero", 4), FailsWith("limit"));
}

TEST(FileTest, AFileOfManyPiecesIsReadWhole) {
  for (const int size : {0, 65'536, 200'001}) {
    const std::string bytes(size, 'x');
    EXPECT_THAT(ReadFile(WriteTestFile("pieces", bytes), size),
                IsOkAndHolds(bytes));
  }
}

TEST(FileTest, AFileNameIsText) {
  EXPECT_EQ(FileName("folder/caf\xE9.onnx"), "caf\uFFFD.onnx");
}

}  // namespace
}  // namespace kerf
