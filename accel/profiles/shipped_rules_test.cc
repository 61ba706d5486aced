// The shipped profiles' verdicts on single nodes, as their back ends give them.

#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "accel/profiles/catalog.h"
#include "accel/profiles/profile.h"
#include "accel/profiles/test_support.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::accel {
namespace {

constexpr std::string_view kValues = R"(
  x: float32[1,4,8,8] = input()
  open: float32[N,4,H,W] = input()
  half: float16[1,4,8,16] = input()
  batch: float32[2,3,4] = input()
  matrix: float32[3,4] = input()
  vector: float32[8] = input()
  scalar: float32[] = input()
  unranked: float32 = input()
  longs: int64[2] = input()
  flag: bool[] = input()
  bytes: uint8[1,4,8,8] = input()
  signed: int8[1,4,8,8] = input()
  kernel: float32[4,4,3,3] = weight()
  square: float32[4,4] = weight()
  bias: float32[4] = weight()
  one: int64[1] = weight() is [1]
  two: int64[1] = weight() is [2]
  doubles: float32[4] = weight() is [1.0, 1.0, 2.0, 2.0]
  s: float32[] = weight() is [0.5]
  scales: float32[4] = weight()
  u0: uint8[] = weight() is [0]
  i0: int8[] = weight() is [0]
  i3: int8[] = weight() is [3]
  bias32: int32[4] = weight()
  dx: float32[1,4,8,8] = DequantizeLinear(bytes, s, u0)
  dbias: float32[4] = DequantizeLinear(bias32, s)
  computed: int64[1] = Neg(one)
)";

struct Case {
  std::string_view nodes;  // The one named y is judged.
  std::string_view gist;
  int opset = 19;
};

graph::Graph GraphOf(std::string_view nodes, int opset = 19) {
  return graph::ParseOrDie(
      absl::StrCat("opset ai.onnx ", opset, kValues, nodes, "\nreturn y"));
}

// With `quantized`, a uint8 QuantizeLinear reads y.
void Expect(std::string_view backend, std::initializer_list<Case> cases,
            bool quantized = false) {
  KERF_ASSERT_OK_AND_ASSIGN(const Profile profile,
                            LoadProfile(backend, graph::Dialect::kOnnx));
  for (const auto& [nodes, gist, opset] : cases) {
    const std::string text = absl::StrCat(
        "opset ai.onnx ", opset, kValues, nodes,
        quantized ? "\nq: uint8 = QuantizeLinear(y, s, u0)\nreturn q"
                  : "\nreturn y");
    EXPECT_EQ(Gist(JudgeY(profile, text)), gist) << backend << ": " << nodes;
  }
}

constexpr std::string_view kUnequalBranches = R"(y: float32 = If(flag) {
  then_branch {
    return matrix
  }
  else_branch {
    return vector
  }
})";

TEST(ShippedRulesTest, EveryTensorRt) {
  for (const char* backend : {"tensorrt", "tensorrt_parser", "tensorrt_rtx"}) {
    Expect(backend,
           {{kUnequalBranches, "rank:If"},
            {"y: bool[] = Equal(flag, flag)", "ok"},
            {"y: float32[1,4,8,8] = Slice(x, one, two, longs)", "ok"},
            {"y: float32[1,4,8,8] = Pad(x, longs, s, longs)", "ok"},
            {"y: float32[4,H,W] = Squeeze(open)", "ok"},
            {"y: float32[4,8,8] = Squeeze(x, longs)", "const:Squeeze:1"},
            {R"(y: float32[1,4,16,16] = Resize(x, _, doubles, mode="cubic"))",
             "ok"},
            {R"(all: float32[4] = weight() is [2.0, 2.0, 2.0, 2.0]
                y: float32[N,8,H,W] = Resize(open, _, all, mode="linear"))",
             "value:Resize:2"},
            {R"(last: float32[4] = weight() is [1.0, 2.0, 2.0, 2.0]
                y: float32[1,8,16,16] = Resize(x, _, last, mode="cubic"))",
             "value:Resize:2"},
            {"h: float16[] = weight()\ny: float16[4] = Range(h, h, h)",
             "dtype:Range:float16"},
            {"y: int8[1,4,8,8] = QuantizeLinear(x, s, i0)", "ok"},
            {"y: int8[1,4,8,8] = QuantizeLinear(x, s, i3)",
             "value:QuantizeLinear:2"},
            {"y: float32[1,4,8,8] = com.microsoft::Gelu(x)", "ok"}});
  }
}

TEST(ShippedRulesTest, OnlyOnnxRuntimeFoldsConstantsForTensorRt) {
  constexpr std::string_view kMean =
      "y: float32[3,1] = ReduceMean(matrix, computed)";
  constexpr std::string_view kBias =
      "y: float32[4] = DequantizeLinear(bias32, s)";
  Expect("tensorrt", {{kMean, "ok"}, {kBias, "ok"}});
  for (const char* backend : {"tensorrt_parser", "tensorrt_rtx"}) {
    Expect(backend, {{kMean, "const:ReduceMean:1"},
                     {"y: float32[3,1] = ReduceMean(matrix, one)", "ok"},
                     {kBias, "dtype:DequantizeLinear:int32"}});
  }
}

TEST(ShippedRulesTest, WhereTensorRtRtxDiffers) {
  const struct {
    std::string_view nodes, rtx, parser = "ok";
  } cases[] = {
      {"y: int64[1,N] = NonZero(longs)", "NonZero"},
      {"y: float32[8] = Softmax(vector)", "rank:Softmax"},
      {R"(y: float32[8] = ScatterElements(vector, longs, vector, )"
       R"(reduction="add"))",
       "attr:ScatterElements:reduction"},
      {R"(y: float32[1,4,19,19] = ConvTranspose(x, kernel, strides=[2, 2], )"
       R"(dilations=[2, 2]))",
       "attr:ConvTranspose:dilations"},
      {"y: float32[] = DequantizeLinear(i3, s, i0)", "rank:DequantizeLinear"},
      {"table: int8[9,4] = weight()\ny: int8[2,4] = Gather(table, longs)",
       "input:Gather:0"},
      {"y: float32[1,4,8,8] = Attention(x, x, x)",
       "dtype:Attention:float32 shape:Attention"},
      {"y: float16[1,4,8,16] = Attention(half, half, half)", "ok"},
      {"y: uint8[1,4,8,8] = QuantizeLinear(x, s, u0)", "ok",
       "dtype:QuantizeLinear:uint8"},
      {"y: float32[2,3,4] = com.microsoft::MultiHeadAttention(batch, batch, "
       "batch, num_heads=2)",
       "ok", "com.microsoft::MultiHeadAttention"},
      {"y: float32[2,3,4] = com.microsoft::MultiHeadAttention(batch, batch, "
       "batch, bias, num_heads=2)",
       "input:com.microsoft::MultiHeadAttention:3",
       "com.microsoft::MultiHeadAttention"}};
  for (const auto& [nodes, rtx, parser] : cases) {
    Expect("tensorrt_rtx", {{nodes, rtx, 23}});
    Expect("tensorrt_parser", {{nodes, parser, 23}});
  }
}

TEST(ShippedRulesTest, TensorRtRtxCannotBuildAQuantizedClassToken) {
  KERF_ASSERT_OK_AND_ASSIGN(const Profile profile,
                            LoadProfile("tensorrt_rtx", graph::Dialect::kOnnx));
  const auto hazards = [&](std::string_view inputs) {
    return profile.FindHazards(GraphOf(absl::StrCat(R"(
      stored: int8[1,1,8,8] = weight()
      token = DequantizeLinear(stored, s, i0)
      patches = DequantizeLinear(signed, s, i0)
      y = Concat()",
                                                    inputs, ", axis=1)")));
  };
  EXPECT_THAT(hazards("token, patches"), ::testing::SizeIs(1));
  EXPECT_THAT(hazards("patches, token"), ::testing::IsEmpty());
  EXPECT_THAT(hazards("token, x"), ::testing::IsEmpty());
}

TEST(ShippedRulesTest, BothCoreMlFormats) {
  for (const char* backend : {"coreml", "coreml_nn"}) {
    Expect(
        backend,
        {{"y: float32[256] = Reshape(x, computed)", "ok"},
         {"rows: float32[N,4] = input()\ny: float32[M] = Reshape(rows, one)",
          "dim:N"},
         {R"(target: int64[3] = Concat(longs, one, axis=0)
             y: float32[A,B,1] = Reshape(x, target))",
          "const:Reshape:1"},
         {"y: float32[1] = Reshape(scalar, one)", "rank:Reshape"},
         {"rows: float32[N] = input()\ny: float32[1] = Slice(rows, one, two)",
          "dim:N"},
         {"y: float32[1,4,6,6] = Conv(x, kernel, bias)", "ok"},
         {"y: float32[1,4,6,6] = Conv(x, kernel, dbias)", "const:Conv:2"},
         {"y: float32[3,4] = Gemm(matrix, square, bias)", "ok"},
         {"c: float32[3,4] = weight()\ny: float32[3,4] = Gemm(matrix, square, "
          "c)",
          "shape:Gemm"},
         {"y: float32[N,2,H,W], z: float32[N,2,H,W] = Split(open, axis=1)",
          "ok"},
         {"y: float32[N,4,A,W], z: float32[N,4,B,W] = Split(open, axis=2)",
          "dim:H"},
         {"y = Relu(unranked)", "rank:Relu"},
         {R"(y: float32[1,4,16,16] = Resize(x, _, doubles, )"
          R"(nearest_mode="floor", )"
          R"(coordinate_transformation_mode="asymmetric"))",
          "ok"},
         {R"(y: float32[N,4,A,B] = Resize(open, _, doubles, )"
          R"(nearest_mode="floor", )"
          R"(coordinate_transformation_mode="asymmetric"))",
          "dim:H"},
         {R"(more: float32[4] = weight() is [1.0, 1.0, 1.5, 1.5]
             y: float32[1,4,12,12] = Resize(x, _, more, nearest_mode="floor", )"
          R"(coordinate_transformation_mode="asymmetric"))",
          "shape:Resize"}});
  }
}

TEST(ShippedRulesTest, CoreMlProgram) {
  Expect(
      "coreml",
      {{"y: float32[2] = Cast(longs, to=1)", "ok"},
       {"y: int64[2] = Add(longs, longs)", "ok"},
       {"y: float16[1,4,8,16] = Relu(half)", "ok"},
       {R"(sizes: int64[4] = weight() is [1, 4, 12, 12]
              y: float32[1,4,12,12] = Resize(x, _, _, sizes, mode="linear"))",
        "ok"},
       {R"(y: float32[1,4,16,16] = Resize(x, _, doubles, mode="linear", )"
        R"(coordinate_transformation_mode="asymmetric"))",
        "input:Resize:3"},
       {"y: float32[4,8,8] = GatherND(x, one)", "ok"},
       {"y: float32[4,H,W] = GatherND(open, one)", "dim:N"},
       {"y = ConvTranspose(x, kernel, pads=[1, 1, 1, 1])", "ok"},
       {"y = ConvTranspose(x, kernel, pads=[0, 0, 1, 1])",
        "attr:ConvTranspose:pads"},
       {"wide: float32[1,4,8,16385] = input()\ny = ConvTranspose(wide, kernel)",
        "shape:ConvTranspose"},
       {R"(pads: int64[8] = weight() is [0, 0, 0, 8, 0, 0, 0, 0]
              y = Pad(x, pads, mode="reflect"))",
        "value:Pad:1"}});
}

TEST(ShippedRulesTest, CoreMlNeuralNetwork) {
  Expect("coreml_nn", {{"y: float32[2] = Cast(longs, to=1)",
                        "dtype:Cast:float32 input:Cast:0"},
                       {"y = Add(longs, longs)", "dtype:Add:int64"},
                       {"y = Shape(longs)", "dtype:Shape:int64"},
                       {"y: int64[1] = Slice(longs, one, two)", "ok"},
                       {"y = Relu(half)", "dtype:Relu:float16"},
                       {"y = Erf(x)", "Erf"},
                       {"y = Flatten(x)", "ok"},
                       {"y = MatMul(batch, square)", "rank:MatMul"}});
}

TEST(ShippedRulesTest, Nnapi) {
  Expect(
      "nnapi",
      {{"y = MatMul(batch, square)", "rank:MatMul"},
       {"b: float32[2,4,3] = input()\ny = MatMul(batch, b)", "ok"},
       {"b: float32[1,4,3] = input()\ny = MatMul(batch, b)", "shape:MatMul"},
       {"y: float32[4], z: float32[4] = Split(vector)", "ok"},
       {"y: float32[3], z: float32[5] = Split(vector)", "shape:Split"},
       {"y = Sigmoid(scalar)", "rank:Sigmoid"},
       {R"(y: float32[1,4,16,16] = Resize(x, _, doubles, mode="linear"))",
        "ok"},
       {R"(y: float32[1,4,16,16] = Resize(x, _, doubles, mode="linear", )"
        R"(antialias=1))",
        "attr:Resize:antialias"},
       {R"(less: float32[4] = weight() is [1.0, 1.0, 0.75, 0.75]
              y: float32[1,4,6,6] = Resize(x, _, less, mode="linear"))",
        "shape:Resize"},
       {"zero: int64[1] = weight() is [0]\ny = Reshape(x, zero, allowzero=1)",
        "value:Reshape:1"},
       {"y: float32[3,4] = Gemm(matrix, square, bias)", "ok"},
       {"y: float32[3,4] = Gemm(matrix, square, s)", "rank:Gemm"},
       {"y = Transpose(bytes)", "input:Transpose:0"},
       {"q: uint8[1,4,8,8] = QuantizeLinear(x, s, u0)\ny = Transpose(q)",
        "ok"}});
}

TEST(ShippedRulesTest, NnapiQuantizedGroups) {
  Expect("nnapi",
         {{"y = Add(dx, dx)", "ok"},
          {"y = Sigmoid(dx)", "input:Sigmoid:0"},
          {"y = MaxPool(dx, kernel_shape=[2, 2])", "input:MaxPool:0"},
          {"y = MatMul(dx, dx)", "rank:MatMul"},
          {"y = Softmax(dx)", "output:Softmax:0"},
          {"y = AveragePool(dx, kernel_shape=[2, 2])", "ok"},
          {R"(other: float32[] = weight() is [0.25]
              d: float32[1,4,8,8] = DequantizeLinear(bytes, other, u0)
              y = AveragePool(d, kernel_shape=[2, 2]))",
           "output:AveragePool:0"},
          {R"(w: int8[4,4,3,3] = weight()
              d: float32[4,4,3,3] = DequantizeLinear(w, scales, axis=0)
              y = Conv(dx, d, dbias))",
           "ok"},
          {R"(w: uint8[4,4,3,3] = weight()
              d: float32[4,4,3,3] = DequantizeLinear(w, scales, axis=0)
              y = Conv(dx, d, dbias))",
           "dtype:Conv:uint8"},
          {R"(a: uint8[3,4] = input()
              w: int8[4,4] = weight()
              da: float32[3,4] = DequantizeLinear(a, s, u0)
              d: float32[4,4] = DequantizeLinear(w, scales, axis=1)
              y = MatMul(da, d))",
           "input:MatMul:1"}},
         /*quantized=*/true);
}

TEST(ShippedRulesTest, Cuda) {
  Expect(
      "ort_cuda",
      {{"y = Conv(dx, kernel, dbias)", "ok"},
       {"y = ConvTranspose(x, kernel, pads=[1, 0, 1, 0])", "ok"},
       {"y = ConvTranspose(x, kernel, pads=[0, 0, 1, 1])",
        "attr:ConvTranspose:pads"},
       {R"(y = ConvTranspose(x, kernel, auto_pad="SAME_UPPER"))",
        "attr:ConvTranspose:auto_pad"},
       {"y = GRU(batch, batch, batch, linear_before_reset=1)", "ok"},
       {"y = GRU(batch, batch, batch)", "attr:GRU:linear_before_reset"},
       {"y = LSTM(batch, batch, batch)", "ok"},
       {"y = LSTM(batch, batch, batch, clip=1.0)", "attr:LSTM:clip"},
       {"y = LSTM(batch, batch, batch, _, _, _, _, matrix)", "input:LSTM:7"},
       {R"(y = RNN(batch, batch, batch, activations=["Relu"]))",
        "attr:RNN:activations"},
       {"y = ArgMax(x, select_last_index=1)", "attr:ArgMax:select_last_index"},
       {"y = Resize(x, _, doubles)", "ok"},
       {"y = BitwiseXor(longs, longs)", "ok"},
       {"y = MaxPool(x, kernel_shape=[2, 2])", "ok", 21},
       {"y = MaxPool(x, kernel_shape=[2, 2])", "opset:MaxPool", 22}});
}

}  // namespace
}  // namespace kerf::accel
