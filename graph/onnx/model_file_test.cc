#include "graph/onnx/model_file.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "gtest/gtest.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {
namespace {

using onnx::ModelProto;
using onnx::TensorProto;

std::string Varint(uint64_t n) {
  return n < 0x80 ? std::string(1, static_cast<char>(n))
                  : static_cast<char>(n | 0x80) + Varint(n >> 7);
}

// The start of a length-delimited field.
std::string Header(int field, uint64_t length) {
  return Varint(field << 3 | 2) + Varint(length);
}

std::string Field(int field, const std::string& bytes) {
  return Header(field, bytes.size()) + bytes;
}

ModelProto EmptyModel() {
  ModelProto model;
  model.set_ir_version(9);
  model.add_opset_import()->set_version(17);
  model.mutable_graph();
  return model;
}

absl::StatusOr<ModelFile> ReadBytes(const std::string& bytes) {
  return ModelFile::Read(WriteTestFile("model.onnx", bytes));
}

// Makes, or finds again, a tensor in each place where ONNX allows one.
std::vector<TensorProto*> EveryTensor(ModelProto& model) {
  const auto first = [](auto* list) {
    return list->empty() ? list->Add() : list->Mutable(0);
  };
  onnx::GraphProto* graph = model.mutable_graph();
  auto* attribute = first(first(graph->mutable_node())->mutable_attribute());
  auto* function = first(model.mutable_functions());
  auto* sparse = first(graph->mutable_sparse_initializer());
  auto* training = first(model.mutable_training_info());
  return {
      first(graph->mutable_initializer()),
      sparse->mutable_values(),
      sparse->mutable_indices(),
      attribute->mutable_t(),
      first(attribute->mutable_tensors()),
      attribute->mutable_sparse_tensor()->mutable_values(),
      first(attribute->mutable_sparse_tensors())->mutable_values(),
      first(attribute->mutable_g()->mutable_initializer()),
      first(first(attribute->mutable_graphs())->mutable_initializer()),
      first(first(function->mutable_node())->mutable_attribute())->mutable_t(),
      first(function->mutable_attribute_proto())->mutable_t(),
      first(training->mutable_algorithm()->mutable_initializer()),
      first(training->mutable_initialization()->mutable_initializer())};
}

ModelProto HeavyModel() {
  ModelProto model = EmptyModel();
  int kind = 0;
  for (TensorProto* tensor : EveryTensor(model)) {
    tensor->set_name("w" + std::to_string(++kind));
    tensor->set_doc_string("follows the data in the file");
    for (int i = 0; i < 2000; ++i) {
      if (kind % 7 == 0) tensor->add_float_data(static_cast<float>(i));
      if (kind % 7 == 1) *tensor->mutable_raw_data() += static_cast<char>(i);
      if (kind % 7 == 2) tensor->add_int32_data(-i);
      if (kind % 7 == 3) tensor->add_int64_data(i);
      if (kind % 7 == 4) tensor->add_double_data(i);
      if (kind % 7 == 5) tensor->add_uint64_data(i);
      if (kind % 7 == 6) tensor->add_string_data("word");
    }
  }
  return model;
}

// As a writer would put the data back.
void Restore(const ModelFile& file, const std::string& bytes,
             TensorProto& tensor) {
  const SkippedData* skipped = file.Skipped(tensor);
  ASSERT_NE(skipped, nullptr) << tensor.name();
  ModelFile::Unmark(tensor);
  for (const ByteRange& range : skipped->fields) {
    ASSERT_TRUE(
        tensor.MergeFromString(bytes.substr(range.offset, range.length)));
  }
}

TEST(ModelFileTest, SkipsDataEverywhereAndCanPutItBackExactly) {
  const std::string bytes = HeavyModel().SerializeAsString();
  KERF_ASSERT_OK_AND_ASSIGN(const ModelFile file, ReadBytes(bytes));
  EXPECT_LT(file.model().ByteSizeLong(), 1000u);
  ModelProto copy = file.model();
  for (TensorProto* tensor : EveryTensor(copy)) Restore(file, bytes, *tensor);
  EXPECT_TRUE(copy.SerializeAsString() == bytes);
}

TEST(ModelFileTest, SkipsUnpackedDataWithOtherFieldsAmongIt) {
  std::string tensor;
  for (int i = 0; i < 3000; ++i) {
    tensor += Varint(TensorProto::kInt64DataFieldNumber << 3) + Varint(i);
    if (i == 1500) tensor += Field(TensorProto::kNameFieldNumber, "w");
  }
  const std::string bytes =
      EmptyModel().SerializeAsString() + Field(7, Field(5, tensor));
  KERF_ASSERT_OK_AND_ASSIGN(const ModelFile file, ReadBytes(bytes));
  TensorProto weight = file.model().graph().initializer(0);
  EXPECT_EQ(weight.name(), "w");
  EXPECT_EQ(weight.int64_data_size(), 0);
  EXPECT_FALSE(file.Locate(weight).has_value());
  Restore(file, bytes, weight);
  ASSERT_EQ(weight.int64_data_size(), 3000);
  EXPECT_EQ(weight.int64_data(2999), 2999);
}

TEST(ModelFileTest, ATensorThatComesInPiecesIsMergedAsProtobufDoes) {
  onnx::AttributeProto dense, sparse;
  dense.mutable_t()->mutable_float_data()->Resize(300, 1);
  *sparse.mutable_sparse_tensor()->mutable_values() = dense.t();
  for (const std::string& piece :
       {dense.SerializeAsString(), sparse.SerializeAsString()}) {
    const std::string bytes = EmptyModel().SerializeAsString() +
                              Field(7, Field(1, Field(5, piece + piece)));
    ModelProto expected;
    ASSERT_TRUE(expected.ParseFromString(bytes));
    KERF_ASSERT_OK_AND_ASSIGN(const ModelFile file, ReadBytes(bytes));
    EXPECT_TRUE(file.model().SerializeAsString() ==
                expected.SerializeAsString());
  }
}

TEST(ModelFileTest, KeepsASmallTensorWhateverElseItHolds) {
  ModelProto model = EmptyModel();
  TensorProto& tensor = *model.mutable_graph()->add_initializer();
  tensor.set_raw_data("12345678");
  tensor.set_doc_string(std::string(500'000, 'd'));
  KERF_ASSERT_OK_AND_ASSIGN(const ModelFile file,
                            ReadBytes(model.SerializeAsString()));
  EXPECT_TRUE(file.model().SerializeAsString() == model.SerializeAsString());
}

// A file that ends in `length` zeros, which take no room on disk.
std::string WriteSparse(const std::string& head, int64_t length) {
  const std::string path = WriteTestFile("sparse.onnx", head);
  std::filesystem::resize_file(path, head.size() + length);
  return path;
}

TEST(ModelFileTest, AWeightMayBeLargerThanProtobufAllows) {
  constexpr int64_t kLength = int64_t{5} << 30;
  std::string head = Header(TensorProto::kRawDataFieldNumber, kLength);
  head = Header(5, head.size() + kLength) + head;
  head = EmptyModel().SerializeAsString() + Header(7, head.size() + kLength) +
         head;
  KERF_ASSERT_OK_AND_ASSIGN(const ModelFile file,
                            ModelFile::Read(WriteSparse(head, kLength)));
  const WeightRef place = *file.Locate(file.model().graph().initializer(0));
  EXPECT_EQ(place.offset, std::ssize(head));
  EXPECT_EQ(place.length, kLength);
}

TEST(ModelFileTest, RefusesTooMuchThatIsNoWeight) {
  const std::string head =
      EmptyModel().SerializeAsString() +
      Header(ModelProto::kDocStringFieldNumber, kMaxModelBytes);
  EXPECT_THAT(ModelFile::Read(WriteSparse(head, kMaxModelBytes)),
              FailsWith("limit of 2"));
}

TEST(ModelFileTest, RefusesTooManyNodesBeforeParsingThem) {
  std::string nodes = Field(1, "");
  while (std::ssize(nodes) <= 2 * kMaxNodes) nodes += nodes;
  EXPECT_THAT(ReadBytes(EmptyModel().SerializeAsString() + Field(7, nodes)),
              FailsWith("10,000,000"));
}

TEST(ModelFileTest, EveryPrefixIsCalledCutOff) {
  ModelProto model = HeavyModel();
  model.clear_functions();
  model.clear_training_info();
  const std::string bytes = model.SerializeAsString();
  for (size_t size = 0; size < bytes.size();
       size += size < 20 || size + 1000 > bytes.size() ? 1 : 499) {
    ASSERT_THAT(ReadBytes(bytes.substr(0, size)), FailsWith("cut off")) << size;
  }
}

TEST(ModelFileTest, DamageIsCalledCorruptionOrChangesOnlyContent) {
  ModelProto model = HeavyModel();
  for (TensorProto* tensor : EveryTensor(model)) tensor->Clear();
  EveryTensor(model)[7]->set_raw_data(std::string(1100, 'w'));
  const std::string bytes = model.SerializeAsString();
  int refused = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    std::string damaged = bytes;
    damaged[random() % 60] = static_cast<char>(random());
    const absl::StatusOr<ModelFile> file = ReadBytes(damaged);
    if (file.ok()) {
      EXPECT_TRUE(ModelProto().ParseFromString(damaged)) << "seed " << seed;
    } else {
      ++refused;
      EXPECT_THAT(file,
                  testing::AnyOf(FailsWith("corrupt"), FailsWith("cut off")));
    }
  }
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace kerf::graph
