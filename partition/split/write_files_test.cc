#include "partition/split/write_files.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/onnx/model_file.h"
#include "graph/onnx/weight_files.h"
#include "gtest/gtest.h"
#include "onnx/onnx_pb.h"

namespace kerf::split {
namespace {

// Together, enough for several threads.
constexpr int kFiles = 24;
constexpr int64_t kBytesEach = 2 << 20;

class WriteFilesTest : public testing::Test {
 protected:
  void SetUp() override {
    onnx::ModelProto proto;
    proto.set_ir_version(8);
    proto.add_opset_import()->set_version(17);
    proto.mutable_graph()->add_initializer()->mutable_raw_data()->resize(
        kBytesEach);
    source_ = proto.SerializeAsString();
    KERF_ASSERT_OK_AND_ASSIGN(
        model_, graph::ModelFile::Read(WriteTestFile("m.onnx", source_)));
    for (int i = 0; i < kFiles; ++i) {
      OutFile& file = files_.emplace_back(absl::StrCat("file", i));
      file.contents.Append(file.name);
      file.contents.Append(graph::Extent{.range = {i, kBytesEach - i}});
    }
  }

  std::string source_;
  std::optional<graph::ModelFile> model_;
  std::vector<OutFile> files_;
};

TEST_F(WriteFilesTest, EachFileGetsItsOwnBytes) {
  const std::string folder = testing::TempDir() + "whole";
  ASSERT_THAT(
      WriteFiles(files_, graph::WeightFiles(*model_), folder, false, {}),
      IsOk());
  for (int i = 0; i < kFiles; ++i) {
    KERF_ASSERT_OK_AND_ASSIGN(
        const std::string bytes,
        ReadFile(folder + "/" + files_[i].name, 2 * kBytesEach));
    EXPECT_TRUE(bytes == files_[i].name + source_.substr(i, kBytesEach - i))
        << i;
  }
}

TEST_F(WriteFilesTest, OneFailureLeavesNothing) {
  const std::filesystem::path parent = testing::TempDir() + "failing";
  std::filesystem::create_directory(parent);
  files_[kFiles / 2].contents.Append(
      graph::Extent{.range = {std::ssize(source_), 1}});
  EXPECT_THAT(WriteFiles(files_, graph::WeightFiles(*model_), parent / "out",
                         false, {}),
              FailsWith("shrank"));
  EXPECT_TRUE(std::filesystem::is_empty(parent));
}

}  // namespace
}  // namespace kerf::split
