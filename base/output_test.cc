// python/tests/split stops the real tools at each step of a commit.

#include "base/output.h"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

TEST(OutputFileTest, WritingThroughALinkKeepsTheLink) {
  const std::string target = WriteTestFile("target", "old");
  const std::string link = target + ".link";
  fs::create_symlink(target, link);
  ASSERT_THAT(WriteOutputFile(link, "new", {}), IsOk());
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_THAT(ReadFile(target, 9), IsOkAndHolds("new"));
}

TEST(OutputFileTest, ASourceIsSafeUnderEverySpellingPresentOrNot) {
  const std::string folder = testing::TempDir();
  const std::vector<std::string> sources = {WriteTestFile("weights", "kept"),
                                            folder + "absent"};
  fs::create_symlink("weights", folder + "soft");
  fs::create_hard_link(sources[0], folder + "hard");
  fs::create_symlink("absent", folder + "dangling");
  fs::create_directory_symlink(".", folder + "here");
  for (const char* name : {"weights", "./weights", "soft", "hard",
                           "here/weights", "here/absent", "dangling"}) {
    EXPECT_THAT(WriteOutputFile(folder + name, "lost", sources),
                FailsWith("would replace"))
        << name;
  }
  EXPECT_THAT(ReadFile(sources[0], 9), IsOkAndHolds("kept"));
  EXPECT_FALSE(fs::exists(sources[1]));
}

TEST(OutputFileDeathTest, AnInterruptInMidWriteLeavesOnlyTheOldFile) {
  const std::string path = WriteTestFile("interrupted", "old");
  const auto write = [&] {
    // Passing the size limit is what presses Ctrl-C.
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGINT); });
    const rlimit limit = {2, 2};
    setrlimit(RLIMIT_FSIZE, &limit);
    WriteOutputFile(path, "longer", {}).IgnoreError();
  };
  EXPECT_EXIT(write(), testing::KilledBySignal(SIGINT), "");
  EXPECT_THAT(ReadFile(path, 9), IsOkAndHolds("old"));
  for (const auto& file : fs::directory_iterator(testing::TempDir())) {
    EXPECT_THAT(file.path().filename().string(),
                testing::Not(testing::StartsWith(".")));
  }
}

TEST(OutputFileTest, AFullDeviceIsAnError) {
  EXPECT_THAT(WriteOutputFile("/dev/full", "x", {}), FailsWith("No space"));
}

TEST(OutputFolderTest, OfTwoWritersOneWinsWhole) {
  const OutputFolder::Layout layout = {
      "index", [](const std::string& path) { return fs::exists(path); },
      [](std::string_view) { return false; }};
  const std::string path = testing::TempDir() + "contested";
  const auto begin = [&](OutputFolder& folder, const char* contents) {
    ASSERT_THAT(folder.Open({}, /*replace=*/true, {}), IsOk());
    std::ofstream(folder.ScratchPath("index")) << contents;
  };
  {
    OutputFolder slow(path, layout), quick(path, layout);
    begin(slow, "slow");
    begin(quick, "quick");
    ASSERT_THAT(quick.Commit(), IsOk());
    EXPECT_THAT(slow.Commit(), FailsWith("another process"));
    EXPECT_THAT(ReadFile(path + "/index", 9), IsOkAndHolds("quick"));
  }
  OutputFolder first(path, layout);
  begin(first, "first");
  EXPECT_THAT(OutputFolder(path, layout).Open({}, /*replace=*/true, {}),
              FailsWith("another process"));
  ASSERT_THAT(first.Commit(), IsOk());
  EXPECT_THAT(ReadFile(path + "/index", 9), IsOkAndHolds("first"));
}

}  // namespace
}  // namespace kerf
