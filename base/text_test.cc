#include "base/text.h"

#include "gtest/gtest.h"

namespace kerf {
namespace {

TEST(TextTest, InvalidBytesBecomeReplacementCharacters) {
  EXPECT_EQ(AsText("caf\xC3\xA9 \xF0\x9F\x98\x80"), "café 😀");
  EXPECT_EQ(AsText("a\xFFz\xC3"), "a\uFFFDz\uFFFD");
  EXPECT_FALSE(IsValidUtf8("\xED\xA0\x80"));  // A surrogate.
  EXPECT_FALSE(IsValidUtf8("\xE0\x80\x80"));  // Overlong.
}

TEST(TextTest, PrintableCannotSteerATerminal) {
  EXPECT_EQ(Printable("\x1B[2J\né\xC2\x9B\xFF"),
            "\\x1b[2J\\x0aé\\xc2\\x9b\\xff");
}

TEST(TextTest, PrintableShortensInTheMiddleBetweenCharacters) {
  EXPECT_EQ(Printable("abcdefghijklmnop", 12), "abc...klmnop");
  EXPECT_EQ(Printable("éééééééé", 12), "éé...ééé");
}

TEST(TextTest, NamesThatDifferInInvalidBytesStayApart) {
  EXPECT_EQ(AsName("caf\xE9"), "caf\\xe9");
  EXPECT_EQ(AsName("é\n"), "é\n");
}

TEST(TextTest, DocumentsKeepTheirLinesAndLoseTheirControls) {
  EXPECT_EQ(EscapeControls("a: \"é\xC2\x9B\xE2\x81\xA6\x7F\"\n"),
            "a: \"é\\u009b\\u2066\\u007f\"\n");
}

TEST(TextTest, FlagsAreQuotedOnlyAsFarAsAShellNeeds) {
  EXPECT_EQ(ShellFlag("dim", "batch=1"), "--dim=batch=1");
  EXPECT_EQ(ShellFlag("dim", "n + 1=2"), "--dim='n + 1=2'");
  EXPECT_EQ(ShellFlag("at", "it's"), R"(--at='it'\''s')");
  EXPECT_EQ(ShellFlag("at", "a'\n\x1B"), R"(--at=$'a\'\n\033')");
}

TEST(TextTest, FormatsFigures) {
  EXPECT_EQ(HumanBytes(1023), "1023 B");
  EXPECT_EQ(HumanBytes((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(WithCommas(-123456), "-123,456");
  EXPECT_EQ(Counted(1, "node"), "1 node");
  EXPECT_EQ(Counted(1200, "fix", "fixes"), "1,200 fixes");
}

}  // namespace
}  // namespace kerf
