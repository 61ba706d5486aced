#include "graph/onnx/write/encode.h"

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/onnx/model_file.h"
#include "graph/onnx/weight_files.h"
#include "gtest/gtest.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {
namespace {

namespace fs = std::filesystem;

std::string Pattern(int64_t size) {
  std::string bytes(size, '\0');
  for (int64_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
  return bytes;
}

void Fill(onnx::TensorProto& tensor, int64_t size) {
  tensor.set_data_type(onnx::TensorProto::UINT8);
  tensor.add_dims(size);
  tensor.set_raw_data(Pattern(size));
}

onnx::ModelProto EmptyModel() {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  return model;
}

onnx::ModelProto WithExternalWeight(const std::string& location) {
  onnx::ModelProto model = EmptyModel();
  onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
  tensor.set_name("w");
  tensor.set_data_type(onnx::TensorProto::UINT8);
  tensor.add_dims(8);
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  tensor.add_external_data()->set_key("location");
  tensor.mutable_external_data(0)->set_value(location);
  return model;
}

class EncodeTest : public ::testing::Test {
 protected:
  fs::path Put(const std::string& name, const std::string& bytes) {
    const fs::path path = root_ / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  fs::path Link(const std::string& name, const std::string& target) {
    fs::create_directories((root_ / name).parent_path());
    fs::create_symlink(target, root_ / name);
    return root_ / name;
  }

  // Reads the model without its weights and writes it again.
  absl::StatusOr<onnx::ModelProto> Rewrite(
      const fs::path& path, int64_t inline_limit = kDefaultInlineLimit) {
    KERF_ASSIGN_OR_RETURN(const ModelFile file, ModelFile::Read(path));
    WeightFiles files(file);
    onnx::ModelProto model = file.model();
    KERF_ASSIGN_OR_RETURN(const EncodedModel encoded,
                          Encode(model, files, {inline_limit, "data"}));
    const auto go_on = [](int64_t) { return absl::OkStatus(); };
    KERF_RETURN_IF_ERROR(encoded.model.Write(root_ / "out", "", files, go_on));
    KERF_RETURN_IF_ERROR(encoded.data.Write(root_ / "data", "", files, go_on));
    KERF_ASSIGN_OR_RETURN(data_, ReadFile(root_ / "data", INT32_MAX));
    KERF_ASSIGN_OR_RETURN(const std::string bytes,
                          ReadFile(root_ / "out", INT32_MAX));
    EXPECT_TRUE(model.ParseFromString(bytes));
    return model;
  }

  const fs::path root_ =
      fs::path(::testing::TempDir()) /
      ::testing::UnitTest::GetInstance()->current_test_info()->name();
  std::string data_;
};

TEST_F(EncodeTest, TensorsComeBackWhereverAndHoweverTheyAreStored) {
  onnx::ModelProto model = EmptyModel();
  onnx::GraphProto& graph = *model.mutable_graph();
  Fill(*graph.add_initializer(), 5000);
  Fill(*graph.add_initializer(), 3);
  Fill(*graph.add_sparse_initializer()->mutable_values(), 2000);
  graph.add_node()->set_name("first");
  onnx::GraphProto& nested = *graph.add_node()->add_attribute()->mutable_g();
  Fill(*nested.add_node()->add_attribute()->mutable_t(), 3000);
  Fill(*model.add_functions()->add_node()->add_attribute()->add_tensors(),
       4000);
  onnx::TensorProto& strings = *graph.add_initializer();
  onnx::TensorProto& varints = *graph.add_initializer();
  onnx::TensorProto& floats = *nested.add_initializer();
  for (int i = 0; i < 1000; ++i) {
    strings.add_string_data("word");
    varints.add_int64_data(-i);
    floats.add_float_data(i);
  }
  KERF_ASSERT_OK_AND_ASSIGN(const onnx::ModelProto again,
                            Rewrite(Put("m", model.SerializeAsString())));
  EXPECT_EQ(again.SerializeAsString(), model.SerializeAsString());
  EXPECT_EQ(data_, "");
}

TEST_F(EncodeTest, OverTheLimitWeightsAreAlignedInADataFile) {
  onnx::ModelProto model = EmptyModel();
  for (const int64_t size : {5000, 2000, 1 << 20, 16}) {
    Fill(*model.mutable_graph()->add_initializer(), size);
  }
  KERF_ASSERT_OK_AND_ASSIGN(const onnx::ModelProto again,
                            Rewrite(Put("m", model.SerializeAsString()), 9000));
  const auto& weights = again.graph().initializer();
  EXPECT_EQ(weights[1].external_data(1).value(), "8192");
  EXPECT_EQ(data_.substr(8192, 2000), Pattern(2000));
  EXPECT_EQ(weights[2].external_data(1).value(), "65536");
  EXPECT_TRUE(data_.substr(65536) == Pattern(1 << 20));
  EXPECT_EQ(weights[3].raw_data(), Pattern(16));
}

TEST_F(EncodeTest, AnExternalWeightWithNoLengthIsAsLongAsItsShape) {
  Put("sub/w", "12345678 and more");
  KERF_ASSERT_OK_AND_ASSIGN(
      const onnx::ModelProto again,
      Rewrite(Put("m", WithExternalWeight("./sub/w").SerializeAsString())));
  EXPECT_EQ(again.graph().initializer(0).raw_data(), "12345678");
  EXPECT_FALSE(again.graph().initializer(0).has_data_location());
}

TEST_F(EncodeTest, BadWeightFilesAreNamed) {
  const fs::path outside = Put("outside", "12345678");
  Put("in/short", "1234");
  Put("in/folder/x", "");
  Link("in/link", "../outside");
  Link("in/up", "..");
  const auto rewrite = [&](const std::string& location) {
    return Rewrite(
               Put("in/m", WithExternalWeight(location).SerializeAsString()))
        .status();
  };
  EXPECT_THAT(rewrite("../outside"), FailsWith("outside its folder"));
  EXPECT_THAT(rewrite("folder/../../outside"), FailsWith("outside its folder"));
  EXPECT_THAT(rewrite(outside), FailsWith("outside its folder"));
  EXPECT_THAT(rewrite("link"), FailsWith("outside the model's folder"));
  EXPECT_THAT(rewrite("up/outside"), FailsWith("outside the model's folder"));
  EXPECT_THAT(rewrite("absent"), FailsWith("in/absent is missing"));
  EXPECT_THAT(rewrite("short"), FailsWith("ends after 4 bytes"));
  EXPECT_THAT(rewrite("folder"), FailsWith("not a regular file"));
  EXPECT_THAT(rewrite(""), FailsWith("names no file"));
}

TEST_F(EncodeTest, LinksIntoTheSharedBlobsOfAHuggingFaceCacheAreFollowed) {
  Put("repo/blobs/a", WithExternalWeight("w").SerializeAsString());
  Put("blobs/ff/hash", "12345678");
  Link("repo/blobs/b", "../../blobs/ff/hash");
  Link("repo/snapshots/main/onnx/w", "../../../blobs/b");
  KERF_ASSERT_OK_AND_ASSIGN(
      const onnx::ModelProto again,
      Rewrite(Link("repo/snapshots/main/onnx/m", "../../../blobs/a")));
  EXPECT_EQ(again.graph().initializer(0).raw_data(), "12345678");
}

}  // namespace
}  // namespace kerf::graph
