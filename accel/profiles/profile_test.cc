#include "accel/profiles/profile.h"

#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "accel/profiles/test_support.h"
#include "accel/profiles/verdict.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::accel {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Profile ProfileOrDie(std::string_view text) {
  absl::StatusOr<Profile> profile = Profile::Parse(text);
  if (profile.ok()) return *profile;
  std::cerr << profile.status() << "\n";
  std::abort();
}

Profile Requiring(std::string_view op, std::string_view rule) {
  return ProfileOrDie(
      absl::StrFormat(R"(dialect: "%s" op { name: "%s" require: "%s" })",
                      op.starts_with("aten.") ? "aten" : "onnx", op, rule));
}

// `node` may read these.
std::string Onnx(std::string_view node, int opset = 17) {
  return absl::StrCat("opset ai.onnx ", opset, R"(
    x: float32[1,3,8,8] = input()
    n: float32[N,3] = input()
    i: int64[2] = input()
    u = input()
    w: float32[4,3,1,1] = weight()
    k: int64[4] = weight() is [0, 0, 2, -1]
    )",
                      node, "\nreturn y");
}

std::string Check(std::string_view rule, std::string_view node) {
  return Gist(JudgeY(Requiring("Foo", rule), Onnx(node)));
}

TEST(ProfileTest, AnUnlistedOperatorIsItsOwnCause) {
  const Profile profile = ProfileOrDie(R"(
    name: "npu"
    op { name: ["ai.onnx::Relu", "com.microsoft::Gelu"] }
    lacks { name: "Erf" advice: "use Tanh" })");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Relu(x)"))), "ok");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = com.microsoft::Gelu(x)"))), "ok");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Gelu(x)"))), "Gelu");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = my::Relu(x)"))), "my::Relu");
  const Failure erf = JudgeY(profile, Onnx("y = Erf(x)")).failures.at(0);
  EXPECT_EQ(erf.detail, "npu has no Erf");
  EXPECT_EQ(erf.change, "replace Erf: use Tanh");
  EXPECT_TRUE(profile.Names({"", "Relu"}));
  EXPECT_FALSE(profile.Names({"", "Erf"}));
  EXPECT_THAT(profile.Operators(), ElementsAre("Relu", "com.microsoft::Gelu"));
}

TEST(ProfileTest, EachKindOfRulePassesFailsOrDoubts) {
  const struct {
    std::string_view rule, node, gist;
  } cases[] = {
      {"dtype(inputs) == float32", "y = Foo(x, w)", "ok"},
      {"dtype(inputs) == float32", "y = Foo(x, i, k)", "dtype:Foo:int64"},
      {"dtype(inputs) == bool", "y = Foo(x, i)",
       "dtype:Foo:float32 dtype:Foo:int64"},
      {"dtype(inputs) != int64", "y = Foo(u)", "caveat"},
      {"dtype(inputs) != int64", "y = Foo(u, i)", "dtype:Foo:int64"},
      {"dtype(output[0]) == bool", "y: int8 = Foo(x)", "dtype:Foo:int8"},
      {"rank(input[0]) in 3, 4", "y = Foo(x)", "ok"},
      {"rank(input[0]) > 2", "y = Foo(n)", "rank:Foo"},
      {"rank(input[0]) > 2", "y = Foo(u)", "caveat"},
      {"rank(input[1]) == 9", "y = Foo(x, _)", "ok"},
      {"shape(input[0])[-2:] == 8", "y = Foo(x)", "ok"},
      {"shape(input[0])[1] < 3", "y = Foo(x)", "shape:Foo"},
      {"shape(input[0]) <= 3", "y = Foo(n)", "caveat"},
      {"elements(input[0]) == 12", "y = Foo(w)", "ok"},
      {"elements(input[0]) == 1", "y = Foo(w)", "shape:Foo"},
      {"inputs nonempty", "y = Foo(n, u)", "ok"},
      {"outputs nonempty", "y: float32[N,0] = Foo(n)", "shape:Foo"},
      {"input[1:] constant", "y = Foo(x, w, _, k)", "ok"},
      {"input[1:] constant", "y = Foo(x, w, i)", "const:Foo:2"},
      {"value(input[1])[0:2] == 0", "y = Foo(x, k)", "ok"},
      {"value(input[1]) >= 0", "y = Foo(x, k)", "value:Foo:1"},
      {"value(input[1]) >= 0", "y = Foo(x, w)", "caveat"},
      {"value(input[1]) >= 0", "y = Foo(x, i)", "caveat"},
      {"input[1] absent", "y = Foo(x, _, w)", "ok"},
      {"input[1] absent", "y = Foo(x, w)", "input:Foo:1"},
      {"input[1] present", "y = Foo(x)", "input:Foo:1"},
      {"output[1] absent", "y, z = Foo(x)", "output:Foo:1"},
      {"output[1] unused", "y, z = Foo(x)", "ok"},
      {"output[1] unused", "y, z = Foo(x)\nr = Relu(z)", "output:Foo:1"},
      {"output[0] unused", "y = Foo(x)", "output:Foo:0"},
      {"attr a in p, 'q r'", R"(y = Foo(x, a="q r"))", "ok"},
      {"attr a not in p, q", R"(y = Foo(x, a="q"))", "attr:Foo:a"},
      {"attr a == 1", "y = Foo(x, a=[1, 2])", "attr:Foo:a"},
      {"attr a[0] == true", "y = Foo(x, a=[1, 2])", "ok"},
      {"attr a <= 0.2", "y = Foo(x, a=0.20000000298023224)", "ok"},
      {"attr a == 1", "y = Foo(x, a=_)", "caveat"},
      {"attr a == 1", "y = Foo(x)", "ok"},
      {"attr a absent", "y = Foo(x, a=1)", "attr:Foo:a"},
      {"attr a present", "y = Foo(x)", "attr:Foo:a"},
      {"axis a == -1", "y = Foo(x, a=3)", "ok"},
      {"axis a in 2, 3", "y = Foo(x, a=[-1, -2])", "ok"},
      {"axis a != -1", "y = Foo(x, a=3)", "attr:Foo:a"},
      {"axis a == -1", "y = Foo(u, a=-1)", "ok"},
      {"axis a == -1", "y = Foo(u, a=3)", "caveat"},
      {"producer(input[0]) == Relu", "r = Relu(x)\ny = Foo(r)", "ok"},
      {"producer(inputs) in input, constant", "y = Foo(x, w)", "ok"},
      {"producer(input[0]) == Relu", "y = Foo(x)", "input:Foo:0"},
      {"readers(output[0]) == Relu", "y = Foo(x)\nr = Relu(y)", "output:Foo:0"},
      {"same dtype", "y: float32 = Foo(x)", "ok"},
      {"same shape", "y: int8[N,3] = Foo(n)", "ok"},
      {"same shape", "y: int8[?,3] = Foo(n)", "caveat"},
      {"same shape", "y: int8[N,4] = Foo(n)", "output:Foo:0"},
      {"input[1] constant or attr t == 1", "y = Foo(x, x, t=1)", "ok"},
      {"input[1] constant or attr t == 1", "y = Foo(x, x, t=0)", "const:Foo:1"},
      {"input[1] constant or rank(input[1]) == 1", "y = Foo(x, u)", "caveat"},
      {"if attr a == 1 then input[1] absent", "y = Foo(x, w)", "ok"},
      {"if rank(input[0]) == 4 then input[1] absent", "y = Foo(u)", "ok"},
      {"if rank(input[0]) == 4 then input[1] absent", "y = Foo(u, w)",
       "caveat"},
      {"if rank(input[0]) == 4 then opset >= 18", "y = Foo(x)", "opset:Foo"},
      {"inputs ranked", "y = Foo(x, n)", "ok"},
      {"inputs ranked", "y = Foo(x, u)", "rank:Foo"},
      {"input[0] initializer", "t = Transpose(w)\ny = Foo(t)", "ok"},
      {"input[0] initializer", "y = Foo(x)", "const:Foo:0"},
      {"input[0] initializer",
       "d = DequantizeLinear(k, w)\nt = Transpose(d)\ny = Foo(t)",
       "const:Foo:0"},
      {"inputs verbatim", "c = Constant()\ny = Foo(w, c)", "ok"},
      {"input[0] verbatim", "t = Transpose(w)\ny = Foo(t)", "const:Foo:0"},
      {"shape(input[0])[1] fixed", "y = Foo(n)", "ok"},
      {"shape(input[0])[axis] fixed", "y = Foo(n, axis=-1)", "ok"},
      {"shape(input[0])[axis] fixed", "y = Foo(n, axis=0)", "dim:N"},
      {"shape(input[0])[axis] fixed", "y = Foo(n, axis=2)", "caveat"},
      {"shape(output[0])[1] fixed", "y: bool[N,M] = Foo(n)", "dim:M"},
      {"shape(input[0])[axis] divides 9", "y = Foo(x, axis=1)", "ok"},
      {"shape(input[0])[axis] divides 9", "y = Foo(x, axis=2)", "shape:Foo"},
      {"rank(input[0]) == rank(input[1])", "y = Foo(x, w)", "ok"},
      {"rank(input[0]) == rank(input[1])", "y = Foo(x, n)", "rank:Foo"},
      {"rank(input[0]) == rank(input[1])", "y = Foo(x, u)", "caveat"},
      {"rank(input[0]) > rank(input[1])", "y = Foo(x)", "ok"},
      {"dtype(inputs) == dtype(input[0])", "y = Foo(x, w)", "ok"},
      {"dtype(inputs) == dtype(input[0])", "y = Foo(x, i)", "dtype:Foo:int64"},
      {"shape(inputs) == shape(input[0])", "y = Foo(n, n)", "ok"},
      {"shape(input[0])[:-2] == shape(input[1])[:-2]", "y = Foo(x, n)",
       "shape:Foo"},
      {"shape(input[1])[2:] divides shape(input[0])[2:]", "y = Foo(x, w)",
       "ok"},
      {"shape(input[0])[0] == shape(input[1])[0]", "y = Foo(x, n)", "caveat"},
      {"attr a == attr a[0]", "y = Foo(x, a=[1, 1, 1])", "ok"},
      {"attr a[:2] == attr a[2:]", "y = Foo(x, a=[0, 0, 1, 1])", "attr:Foo:a"},
      {"attr a[0] == attr a[1]", R"(y = Foo(x, a=["p", "q"]))", "attr:Foo:a"},
      {"attr a == attr a[0]", "y = Foo(x)", "ok"},
  };
  for (const auto& [rule, node, gist] : cases) {
    EXPECT_EQ(Check(rule, node), gist) << rule << " on " << node;
  }
}

TEST(ProfileTest, QuantizationTestsSeeTheStepsAroundANode) {
  constexpr std::string_view kAlike =
      "y = Foo(d, c)\nq: uint8 = QuantizeLinear(y, s, z)";
  constexpr std::string_view kClamped =
      "y = Foo(d)\nr = Relu(y)\nq: int16 = QuantizeLinear(r, s)";
  constexpr std::string_view kFloat = "y = Foo(x)\nq = Relu(y)";
  const struct {
    std::string_view rule, nodes, gist;
  } cases[] = {
      {"quantized", kAlike, "ok"},
      {"quantized", kClamped, "ok"},
      {"quantized", kFloat, "input:Foo:0"},
      {"quantized", "y: bool = Foo(d)\nq = Not(y)", "ok"},
      {"quantized", "y = Foo(d)\np = QuantizeLinear(y, s)\nq = Add(y, p)",
       "input:Foo:0"},
      {"not quantized", kAlike, "input:Foo:0"},
      {"not quantized", kFloat, "ok"},
      {"stored(inputs) == uint8", kAlike, "dtype:Foo:int8"},
      {"stored(output[0]) == uint8", kClamped, "dtype:Foo:int16"},
      {"stored(tensors) == int4", kFloat, "ok"},
      {"if stored(input[0]) != int4 then opset > 99", kFloat, "ok"},
      {"stored(output[0]) == stored(input[0])", kAlike, "ok"},
      {"stored(output[0]) == stored(input[0])", kClamped, "dtype:Foo:int16"},
      {"inputs per tensor", kAlike, "input:Foo:1"},
      {"input[1] per channel", kAlike, "ok"},
      {"output[0] per channel", kAlike, "output:Foo:0"},
      {"same quantization", kAlike, "ok"},
      {"same quantization", kClamped, "output:Foo:0"},
      {"same quantization", "y = Foo(c)\nq = QuantizeLinear(y, s)", "caveat"},
      {"scale(output[0]) == 0.5", kAlike, "ok"},
      {"scale(input[1]) == 0.5", kAlike, "caveat"},
      {"zero_point(output[0]) == 0", kClamped, "ok"},
      {"zero_point(input[0]) == 0", kAlike, "value:Foo:0"},
  };
  for (const auto& [rule, nodes, gist] : cases) {
    EXPECT_EQ(
        Gist(JudgeY(Requiring("Foo", rule), absl::StrCat(R"(
      x: float32[4] = input()
      a: uint8[4] = input()
      w: int8[4] = weight()
      s: float32[] = weight() is [0.5]
      z: uint8[] = weight() is [128]
      scales: float32[4] = weight()
      d = DequantizeLinear(a, s, z)
      c = DequantizeLinear(w, scales)
      )",
                                                         nodes, "\nreturn q"))),
        gist)
        << rule << " on " << nodes;
  }
}

TEST(ProfileTest, TheBranchesOfAnIfAreComparedByRank) {
  const auto judge = [](std::string_view other) {
    return Check("same branch ranks", absl::StrCat(R"(y = Foo(u) {
      then_branch {
        return x
      }
      else_branch {
        return )",
                                                   other, "\n}\n}"));
  };
  EXPECT_EQ(judge("w"), "ok");
  EXPECT_EQ(judge("n"), "rank:Foo");
  EXPECT_EQ(judge("u"), "caveat");
}

TEST(ProfileTest, FailuresNameTheRuleTheValueAndTheChange) {
  const struct {
    std::string_view rule, node, detail, change;
  } cases[] = {
      {"attr mode in constant, edge", R"(y = Foo(x, mode="reflect"))",
       "mode is reflect; needs constant or edge",
       "use Foo with mode constant or edge"},
      {"dtype(input[0]) in float32, int32", "y = Foo(i)",
       "input 0 is int64; needs float32 or int32",
       "cast int64 to int32 for Foo"},
      {"rank(inputs) <= 3", "y = Foo(n, x)",
       "input 1 has rank 4; needs at most 3", "use Foo at rank at most 3"},
      {"input[1] constant or attr t == 1", "y = Foo(x, x, t=0)",
       "input 1 is known only at run time; needs a constant, or attr t == 1",
       "make input 1 of Foo constant"},
      {"if dtype(input[0]) == int64 then opset > 18", "y = Foo(i)",
       "the model has opset 17; needs opset > 18 when dtype(input[0]) == int64",
       "export at opset 19"},
      {"value(input[0]) >= 0", "y = Foo(k)",
       "input 0 holds -1; needs at least 0", "use Foo with input 0 at least 0"},
  };
  for (const auto& [rule, node, detail, change] : cases) {
    const Failure failure =
        JudgeY(Requiring("Foo", rule), Onnx(node)).failures.at(0);
    EXPECT_EQ(failure.detail, detail);
    EXPECT_EQ(failure.change, change);
  }
}

TEST(ProfileTest, EveryBrokenRuleIsReportedOnceMostBasicFirst) {
  const Profile profile = ProfileOrDie(R"(
    every_op { require: "static shapes" require: "rank(inputs) == 4" }
    op { name: "Reshape" require: "input[1] constant" }
    op { name: "Reshape" opsets: "5-13" require: "rank(input[0]) == 3" })");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Reshape(n, i)"))),
            "opset:Reshape dim:N rank:Reshape const:Reshape:1");
}

TEST(ProfileTest, AnAbsentAttributeHasItsDefault) {
  const Verdict verdict =
      JudgeY(Requiring("Pad", "attr mode == edge"), Onnx("y = Pad(x, k)"));
  EXPECT_EQ(verdict.failures.at(0).detail,
            "mode is constant by default; needs edge");
  EXPECT_EQ(Gist(JudgeY(Requiring("Conv", "attr strides[1] == 2"),
                        Onnx("y = Conv(x, w)"))),
            "attr:Conv:strides");
}

TEST(ProfileTest, DefaultsFollowTheOpset) {
  const Profile last_axis = Requiring("Softmax", "axis axis == -1");
  EXPECT_EQ(Gist(JudgeY(last_axis, Onnx("y = Softmax(x)", 13))), "ok");
  EXPECT_EQ(Gist(JudgeY(last_axis, Onnx("y = Softmax(x)", 12))),
            "attr:Softmax:axis");
  const Profile floor = Requiring("Resize", "attr nearest_mode == floor");
  EXPECT_EQ(Gist(JudgeY(floor, Onnx("y = Resize(x)", 10))), "ok");
  EXPECT_EQ(Gist(JudgeY(floor, Onnx("y = Resize(x)", 11))),
            "attr:Resize:nearest_mode");
}

TEST(ProfileTest, AnAttributeThatBecameAnInputHasNoDefault) {
  const Profile profile = Requiring("Clip", "attr max == 6");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Clip(x)", 10))), "attr:Clip:max");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Clip(x)", 11))), "ok");
}

TEST(ProfileTest, AnOpsetRangeCoversTheRevisionsInIt) {
  // ONNX revised Resize at 10, 11, 13, 18 and 19.
  const Profile profile =
      ProfileOrDie(R"(op { name: "Resize" opsets: "12-13" })");
  for (const int opset : {11, 12, 13, 17}) {
    EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Resize(x)", opset))), "ok")
        << opset;
  }
  const Failure newer =
      JudgeY(profile, Onnx("y = Resize(x)", 18)).failures.at(0);
  EXPECT_EQ(newer.cause.ToString(), "opset:Resize");
  EXPECT_EQ(newer.detail, "the model has opset 18; needs opset 12 to 13");
  EXPECT_EQ(newer.change, "export at opset 13");
  EXPECT_EQ(JudgeY(profile, Onnx("y = Resize(x)", 10)).failures.at(0).change,
            "export at opset 12");
}

TEST(ProfileTest, AnOpsetThatIsUnstatedOrFromTheFutureIsACaveat) {
  const Profile profile =
      ProfileOrDie(R"(op { name: "Relu" opsets: "14-20" })");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Relu(x)", 99))), "caveat");
  EXPECT_EQ(Gist(JudgeY(profile, "x = input()\ny = Relu(x)\nreturn y")),
            "caveat");
}

TEST(ProfileTest, AProfileWideOpsetIsOneCauseAndSparesOtherDomains) {
  const Profile profile = ProfileOrDie(R"(
    every_op { opsets: "9-11" }
    op { name: ["Relu", "com.microsoft::Gelu"] })");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Relu(x)"))), "opset:ai.onnx");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = com.microsoft::Gelu(x)"))), "ok");
}

TEST(ProfileTest, LooseDimensionsAreBlamedByName) {
  const Profile profile = Requiring("Foo", "static shapes");
  const auto judge = [&](std::string_view output) {
    return JudgeY(profile, Onnx(absl::StrCat("y: ", output, " = Foo(x, w)")));
  };
  EXPECT_EQ(Gist(judge("float32[2]")), "ok");
  EXPECT_EQ(Gist(judge("float32")), "caveat");
  EXPECT_EQ(Gist(judge("float32[N,M,N]")), "dim:N dim:M");
  EXPECT_EQ(Gist(judge(R"(float32["2*N"])")), "dim:N");
  EXPECT_EQ(Gist(judge("float32[unk__7,?,N]")), "dim:N dim:?");
  EXPECT_EQ(judge("float32[N]").failures.at(0).change,
            "fix N with --dim=N=SIZE");
  const Failure unnamed = judge("float32[?]").failures.at(0);
  EXPECT_THAT(unnamed.detail, HasSubstr("through N"));
  EXPECT_THAT(unnamed.change, HasSubstr("--dim=N=SIZE"));
}

TEST(ProfileTest, AnUnnamedInputDimensionAsksForAShape) {
  const Verdict verdict =
      JudgeY(Requiring("Relu", "static shapes"),
             "x: float32[?] = input()\ny = Relu(x)\nreturn y");
  EXPECT_THAT(verdict.failures.at(0).change, HasSubstr("--shape='x=[DIMS]'"));
}

TEST(ProfileTest, ADequantizedWeightIsAConstant) {
  EXPECT_EQ(
      Check("input[1] constant", "d = DequantizeLinear(k, w)\ny = Foo(x, d)"),
      "ok");
}

TEST(ProfileTest, OneUnknownShapeGivesOneCaveat) {
  const Profile profile = ProfileOrDie(R"(
    op {
      name: "Foo"
      require: ["rank(inputs) <= 4", "static shapes"]
      caveat: "always"
      caveat_if { when: "attr a == 1" text: "with a" }
      note: "never in a verdict"
    })");
  EXPECT_THAT(
      JudgeY(profile, Onnx("y = Foo(u, a=2)")).caveats,
      ElementsAre(
          "the rank of input 0 is unknown; unchecked: rank(inputs) <= 4",
          "always"));
  EXPECT_THAT(JudgeY(profile, Onnx("y: bool[] = Foo(x, a=1)")).caveats,
              ElementsAre("always", "with a"));
}

TEST(ProfileTest, RemovedAndExemptOperatorsEscapeTheRules) {
  const Profile profile = ProfileOrDie(R"(
    every_op { require: "static shapes" }
    op { name: "Shape" exempt: true }
    removes { name: "Identity" }
    removes { name: "Cast" when: "same dtype" })");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Shape(n)"))), "ok");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Identity(n)"))), "ok");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y: float32 = Cast(n)"))), "ok");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y: int32 = Cast(n)"))), "Cast");
  EXPECT_EQ(Gist(JudgeY(profile, Onnx("y = Cast(n)"))), "Cast");
}

std::string Aten(std::string_view nodes) {
  return absl::StrCat("dialect aten\nx: float32[1,3,8,8] = input()\n", nodes,
                      "\nreturn y");
}

TEST(ProfileTest, AtenNamesMatchWithOrWithoutOverload) {
  const Profile profile = ProfileOrDie(R"(
    dialect: "aten"
    functionalizes: true
    op { name: ["aten.add", "aten.mul.Tensor", "aten.relu.default"] }
    op { name: "aten.add.Scalar" dtypes: "int64" }
    lacks { name: "aten.add.out" })");
  for (const char* op : {"aten.add.Tensor", "aten.add", "aten.mul",
                         "aten.relu_.default", "aten.add_.Tensor"}) {
    EXPECT_TRUE(profile.Names({"", op})) << op;
  }
  for (const char* op :
       {"aten.add.out", "aten.mul.Scalar", "aten.addmm.default"}) {
    EXPECT_FALSE(profile.Names({"", op})) << op;
  }
  EXPECT_EQ(Gist(JudgeY(profile, Aten("y = aten.add.Scalar(x)"))),
            "dtype:aten.add.Scalar:float32");
  EXPECT_FALSE(Requiring("aten.relu", "static shapes")
                   .Names({"", "aten.relu_.default"}));
}

TEST(ProfileTest, AtenArgumentsHaveTheirDefaults) {
  const Profile profile =
      Requiring("aten.avg_pool2d", "attr count_include_pad == false");
  EXPECT_EQ(Gist(JudgeY(profile, Aten("y = aten.avg_pool2d.default(x)"))),
            "attr:aten.avg_pool2d.default:count_include_pad");
}

TEST(ProfileTest, TheOutputsOfATupleAreThoseOfItsGetItems) {
  const Profile profile = Requiring("aten.max", "output[1] unused");
  const auto judge = [&](int index) {
    return Gist(JudgeY(profile, absl::StrFormat(R"(
      dialect aten
      x: float32[4] = input()
      y: tuple<?> = aten.max.dim(x)
      z = getitem(y, _, index=%d)
      return z)",
                                                index)));
  };
  EXPECT_EQ(judge(0), "ok");
  EXPECT_EQ(judge(1), "output:aten.max.dim:1");
}

TEST(ProfileTest, LookUpFindsWhatAPersonMeans) {
  const Profile onnx = ProfileOrDie(R"(
    every_op { require: "static shapes" }
    op { name: ["Gelu", "com.microsoft::Gelu"] dtypes: "float32" caveat: "c" }
    lacks { name: "Erf" advice: "use Tanh" })");
  const std::vector<OperatorSummary> gelu = onnx.LookUp("gelu");
  ASSERT_EQ(gelu.size(), 2U);
  EXPECT_EQ(gelu[1].op, "com.microsoft::Gelu");
  EXPECT_THAT(gelu[0].rules, ElementsAre("dtypes float32", "static shapes"));
  EXPECT_THAT(gelu[0].caveats, ElementsAre("c"));
  EXPECT_FALSE(onnx.LookUp("Erf").at(0).supported);
  EXPECT_THAT(onnx.LookUp("Erf").at(0).notes, ElementsAre("use Tanh"));
  EXPECT_THAT(onnx.LookUp("Conv"), IsEmpty());

  const Profile aten = ProfileOrDie(R"(
    dialect: "aten" op { name: ["aten.add.Scalar", "aten.add.Tensor", "aten.mul"] })");
  EXPECT_EQ(aten.LookUp("add").size(), 2U);
  EXPECT_THAT(aten.LookUp("mul.Tensor"),
              ElementsAre(Field(&OperatorSummary::op, "aten.mul")));
}

TEST(ProfileTest, ErrorsNameTheLineTheFieldAndTheWayOut) {
  const struct {
    std::string_view text, error;
  } cases[] = {
      {"op {\n nmae: 'A' }", "p:2:"},
      {"op {\n name: 'A'\n dtypes: \"flaot32\" }",
       "p:3: op.dtypes: \"flaot32\": "},
      {"op { name: 'A' dtypes: 'flaot32' }", "'float32'?"},
      {"op { name: 'A' dtypes: 'int8 bool' }", "expected ',' or the end"},
      {"op { name: 'A' }\nop {\n name: 'B'\n require: [\"static shapes\",\n "
       "\"rnak(inputs) < 4\"] }",
       "p:5: op.require: "},
      {"op { name: 'A' require: 'rnak(inputs) < 4' }", "did you mean 'rank'?"},
      {"op { name: 'A' require: 'rank(inputs) < four' }", "expected a number"},
      {"op { name: 'A' require: 'rank(inputs) = 4' }", "expected one of =="},
      {"op { name: 'A' require: 'input[-1] constant' }", "count from 0"},
      {"op { name: 'A' require: 'dtype(inputs) < int8' }", "no order"},
      {"op { name: 'A' require: 'static shapes and opset > 1' }",
       "one `require` for each"},
      {"op { name: 'A' require: 'dtype(inputs) == rank(inputs)' }",
       "cannot be compared"},
      {"op { name: 'A' require: 'inputs per row' }", "one of tensor channel"},
      {"op { name: 'A' require: '' }", "expected a test"},
      {"op { name: 'A' opsets: '20-9' }", "p:1: op.opsets: "},
      {"op { name: 'A, B' }", "expected one operator"},
      {"op { name: 'aten.relu' }", "needs dialect"},
      {"op { name: 'com.microsoft.Gelu' }", "write ::"},
      {"op { name: 'A' }\nop { dtypes: 'bool' }", "p:2: op.name: "},
      {"op { name: 'A' }\nlacks { name: 'A' }", "p:2: lacks.name: "},
      {"op { name: 'A' }\nremoves { name: 'B' when: 'x' }",
       "p:2: removes.when: "},
      {"op { name: 'A' }\ndialect: 'tf'", "p:2: dialect: "},
      {"op { name: 'A' }\nname: 'host'", "p:2: name: "},
      {"op { name: 'A' }\nschema_version: 2", "reads version 1"},
      {"op { name: 'A' }\ndevice {\n launch_us { value: -1 } }",
       "p:3: device.launch_us: "},
      {"", "lists no operator"},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(Profile::Parse(text, "p"), FailsWith(error)) << text;
  }
}

// Whatever the parser takes must be safe to judge, and its verdict whole.
TEST(ProfileTest, RandomRulesAreRefusedOrJudged) {
  const std::vector<std::string> subjects = {"dtype(inputs)",
                                             "rank(input[1:])",
                                             "shape(tensors)[-9:9]",
                                             "value(inputs)[3]",
                                             "elements(outputs)",
                                             "attr a",
                                             "attr b[1:]",
                                             "axis a",
                                             "opset",
                                             "input[7]",
                                             "outputs",
                                             "producer(inputs)",
                                             "readers(outputs)",
                                             "stored(tensors)",
                                             "scale(inputs)",
                                             "shape(inputs)[axis]",
                                             "not",
                                             "same",
                                             "static"};
  const std::vector<std::string> endings = {"== 1",
                                            "!= int64",
                                            "< 1e30",
                                            ">= -3",
                                            "in 1, 2",
                                            "not in a, 4",
                                            "absent",
                                            "present",
                                            "constant",
                                            "unused",
                                            "static",
                                            "nonempty",
                                            "shape",
                                            "shapes",
                                            "<",
                                            "'",
                                            "fixed",
                                            "ranked",
                                            "initializer",
                                            "verbatim",
                                            "quantized",
                                            "quantization",
                                            "per channel",
                                            "divides 0",
                                            "== attr b",
                                            "<= shape(input[2])",
                                            "!= dtype(outputs)"};
  const graph::Graph graph = graph::ParseOrDie(
      Onnx(R"(y: bool[N,?], _ = Foo(x, _, n, u, k, a=-1, b=["p", "q"]))"));
  std::mt19937 random(1);
  const auto test = [&] {
    const std::string& subject = subjects[random() % subjects.size()];
    return subject + " " + endings[random() % endings.size()];
  };
  int failed = 0;
  for (int round = 0; round < 10000; ++round) {
    std::string rule = test();
    if (round % 3 == 1) rule += " or " + test();
    if (round % 3 == 2) rule = absl::StrCat("if ", rule, " then ", test());
    const absl::StatusOr<Profile> profile = Profile::Parse(
        absl::StrCat("op { name: 'Foo' require: \"", rule, "\" }"));
    if (!profile.ok()) continue;
    for (const Failure& failure : profile->Judge(graph, 0).failures) {
      ++failed;
      EXPECT_THAT(failure.detail, HasSubstr("; needs ")) << rule;
      EXPECT_FALSE(failure.cause.subject.empty() || failure.change.empty())
          << rule;
    }
  }
  EXPECT_GT(failed, 100);
}

}  // namespace
}  // namespace kerf::accel
