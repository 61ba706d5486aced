#include "base/file.h"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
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

TEST(FileTest, WritingThroughALinkKeepsTheLink) {
  const std::string target = WriteTestFile("target", "old");
  const std::string link = target + ".link";
  std::filesystem::create_symlink(target, link);
  ASSERT_THAT(WriteFileAtomically(link, "new\r\n"), IsOk());
  EXPECT_TRUE(std::filesystem::is_symlink(link));
  EXPECT_THAT(ReadTextFile(target, 9), IsOkAndHolds("new\n"));
}

TEST(FileDeathTest, AnInterruptInMidWriteLeavesOnlyTheOldFile) {
  const std::string path = WriteTestFile("interrupted", "old");
  const auto write = [&] {
    // Passing the size limit is what presses Ctrl-C.
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGINT); });
    const rlimit limit = {2, 2};
    setrlimit(RLIMIT_FSIZE, &limit);
    WriteFileAtomically(path, "longer").IgnoreError();
  };
  EXPECT_EXIT(write(), testing::KilledBySignal(SIGINT), "");
  EXPECT_THAT(ReadFile(path, 9), IsOkAndHolds("old"));
  for (const auto& file :
       std::filesystem::directory_iterator(testing::TempDir())) {
    EXPECT_FALSE(file.path().string().starts_with(path + ".")) << file;
  }
}

TEST(FileTest, AFullDeviceIsAnError) {
  EXPECT_THAT(WriteFileAtomically("/dev/full", "x"), FailsWith("No space"));
}

}  // namespace
}  // namespace kerf
