#include "graph/model.h"

#include <filesystem>
#include <string>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/testing.h"
#include "graph/type.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

constexpr char kText[] = R"(
  x: float32[n,m] = input()
  y: float32["2*n",m] = Tile(x)
  return y)";

std::string TypeOfY(const Model& model) {
  return ToString(model.graph().type(ValueNamed(model.graph(), "y")));
}

TEST(ModelTest, SizesAddUpHoweverTheModelWasMade) {
  const std::string path = WriteTestFile("m.txt", kText);
  KERF_ASSERT_OK_AND_ASSIGN(const Model file, Model::Load(path));
  KERF_ASSERT_OK_AND_ASSIGN(const Model bytes, Model::FromBytes(kText));
  std::filesystem::remove(path);
  for (const Model& model : {file, bytes, Model(ParseOrDie(kText))}) {
    KERF_ASSERT_OK_AND_ASSIGN(const Model some,
                              model.WithSizes({.dims = {{"n", 3}}}));
    KERF_ASSERT_OK_AND_ASSIGN(const Model all,
                              some.WithSizes({.dims = {{"m", 5}}}));
    EXPECT_EQ(TypeOfY(some), "float32[6,m]");
    EXPECT_EQ(TypeOfY(all), "float32[6,5]");
    EXPECT_THAT(model.WithSizes({.dims = {{"k", 1}}}), FailsWith("named 'k'"));
  }
}

TEST(ModelTest, ErrorsNameThePathThatBytesStandFor) {
  EXPECT_THAT(Model::FromBytes("{}", {}, "sent.onnx"),
              FailsWith("sent.onnx: this is JSON"));
}

}  // namespace
}  // namespace kerf::graph
