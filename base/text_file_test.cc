#include "base/text_file.h"

#include <random>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf {
namespace {

using std::string_view_literals::operator""sv;

TEST(TextFileTest, DecodesWhatEditorsSave) {
  EXPECT_EQ(DecodeText("\xEF\xBB\xBFx\r\ny\rz"), "x\ny\nz");
  EXPECT_EQ(DecodeText("\xFF\xFEx\0\r\0\n\0"sv), "x\n");
  EXPECT_EQ(DecodeText("\xFE\xFF\xD8\x3D\xDE\x00"sv), "😀");
}

TEST(TextFileTest, DamageCostsOneCharacter) {
  EXPECT_EQ(DecodeText("caf\xE9\nx"), "caf\uFFFD\nx");
  EXPECT_EQ(DecodeText("\xFF\xFEx\0\x3D\xD8y\0z"sv), "x\uFFFDy");
  EXPECT_EQ(DecodeNames("caf\xE9\r\n"), "caf\xE9\n");
}

TEST(TextFileTest, LinesAreThoseOfTheWholeWhereverPiecesEnd) {
  constexpr std::string_view kUtf8[] = {"a", "\r", "\n", "😀", "\xE9"};
  constexpr std::string_view kUtf16[] = {"a\0"sv, "\r\0"sv, "\n\0"sv,
                                         "\x3D\xD8\x00\xDE"sv, "\x3D\xD8"};
  for (int seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    const auto& pieces = seed % 2 == 0 ? kUtf8 : kUtf16;
    std::string bytes = seed % 2 == 0 ? "" : "\xFF\xFE";
    while (bytes.size() < 200'000) bytes += pieces[random() % 5];
    bytes += pieces[0];
    std::string joined;
    ASSERT_THAT(ForEachLine(WriteTestFile("lines", bytes),
                            [&](std::string_view line) {
                              absl::StrAppend(&joined, line, "\n");
                              return absl::OkStatus();
                            }),
                IsOk());
    EXPECT_TRUE(joined == DecodeText(bytes) + "\n") << "seed " << seed;
  }
}

TEST(TextFileTest, AnEndlessLineIsRefused) {
  EXPECT_THAT(ForEachLine("/dev/zero",
                          [](std::string_view) { return absl::OkStatus(); }),
              FailsWith("line over the limit"));
}

}  // namespace
}  // namespace kerf
