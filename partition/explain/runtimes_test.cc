#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/profiles/cause.h"
#include "accel/profiles/profile.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/model.h"
#include "graph/testing.h"
#include "gtest/gtest.h"
#include "partition/explain/explain.h"
#include "partition/report.pb.h"

namespace kerf::partition {
namespace {

// Plans under profiles that name a runtime, its habits and its failures.

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Report Planned(std::string_view graph, std::string_view profile,
               const ExplainOptions& options = {}) {
  return Explain(graph::Model(graph::ParseOrDie(graph)),
                 {accel::Profile::Parse(profile).value()}, options)
      .value()
      .report;
}

// "a b | c / u:Erf": the partitions, then each fallback with its cause.
std::string Layout(const Report& report) {
  std::vector<std::string> parts;
  for (const PartitionInfo& part : report.partitions())
    parts.push_back(absl::StrJoin(part.nodes(), " "));
  std::string text = absl::StrJoin(parts, " | ") + " /";
  for (const Fallback& fallback : report.fallbacks())
    absl::StrAppend(&text, " ", fallback.node(), ":", fallback.cause());
  return text;
}

std::string Npu(std::string_view more) {
  return absl::StrCat(R"(name: "npu" runtime: "onnxruntime" op {
    name: ["Relu", "Neg", "Add", "Gemm", "Cast", "Dropout", "QuantizeLinear"] })",
                      more);
}

constexpr std::string_view kNoOps = R"(
    x: float32[2] = input()
    a: float32[2] = Erf(x)
    b: float32[2] = Cast(a, to=1)
    c: float32[2] = Dropout(b)
    y: float32[2] = Erf(c)
    return y)";

TEST(RuntimesTest, RemovedNodesMakeNoPartitionAndAreNotBlamed) {
  const Report report = Planned(kNoOps, Npu("drops {}"));
  EXPECT_EQ(Layout(report),
            " / a:Erf b:group:rewritten c:group:rewritten y:Erf");
  EXPECT_EQ(report.rewrites(0).name(), "no_ops");
  EXPECT_THAT(report.rewrites(0).nodes(), ElementsAre("b", "c"));
}

TEST(RuntimesTest, ASilentProfilePlansTheFile) {
  const Report report = Planned(kNoOps, R"(op { name: ["Cast", "Dropout"] })");
  EXPECT_EQ(Layout(report), "b c / a:Erf y:Erf");
  EXPECT_THAT(report.rewrites(), IsEmpty());
}

constexpr std::string_view kLinear = R"(
    x: float32[2,4] = input()
    w: float32[4,4] = weight()
    bias: float32[4] = weight()
    m: float32[2,4] = MatMul(x, w)
    y: float32[2,4] = Add(m, bias)
    return y)";

TEST(RuntimesTest, FusedNodesShareTheVerdictOnTheirReplacement) {
  EXPECT_EQ(Layout(Planned(kLinear, Npu("drops {}"))), "m y /");
  const Report refused =
      Planned(kLinear, Npu("drops {}"), {.unsupported = {"Gemm"}});
  EXPECT_EQ(Layout(refused), " / m:Gemm y:group:rewritten");
  EXPECT_EQ(refused.fallbacks(0).op(), "Gemm");
}

TEST(RuntimesTest, APinnedNodeIsNotFusedAway) {
  EXPECT_EQ(
      Layout(Planned(kLinear, Npu("drops {}"), {.pins = {{"y", "host"}}})),
      " / m:MatMul y:pinned");
}

constexpr std::string_view kSharedStep = R"(
    x: int8[2] = input()
    s: float32[] = weight() is [0.1]
    d: float32[2] = DequantizeLinear(x, s)
    e: float32[2] = Erf(d)
    eq: int8[2] = QuantizeLinear(e, s)
    r: float32[2] = Neg(d)
    rq: int8[2] = QuantizeLinear(r, s)
    return eq, rq)";

TEST(RuntimesTest, EachGroupHasItsOwnCopyOfAStep) {
  EXPECT_EQ(Layout(Planned(kSharedStep,
                           Npu(R"(drops {} op { name: "DequantizeLinear" })"))),
            "r rq / d:group:rewritten e:Erf eq:group:Erf");
}

TEST(RuntimesTest, WithoutGroupsAReaderIsTakenWhileItsWeightFallsBack) {
  constexpr std::string_view kGraph = R"(
    x: float32[2] = input()
    w: int32[2] = weight()
    s: float32[] = weight() is [0.1]
    d: float32[2] = DequantizeLinear(w, s)
    y: float32[2] = Add(x, d)
    return y)";
  const Report report =
      Planned(kGraph, Npu("drops {} groups_quantized: false"));
  EXPECT_EQ(Layout(report), "y / d:DequantizeLinear");
  EXPECT_EQ(report.summary().offloaded_percent(), 50);
  EXPECT_EQ(report.fixes(0).fallbacks_after(), 0);
  EXPECT_EQ(Planned(kGraph, Npu("drops {}")).partitions_size(), 0);
}

constexpr std::string_view kIslands = R"(
    x: float32[2] = input()
    a: float32[2] = Relu(x)
    u: float32[2] = Erf(a)
    b: float32[2] = Neg(u)
    v: float32[2] = Erf(b)
    c: float32[2] = Relu(v)
    y: float32[2] = Neg(c)
    return y)";

TEST(RuntimesTest, TheProfileSaysWhichPartitionsAreDropped) {
  const auto partitions = [](std::string_view drops,
                             std::optional<int64_t> min_nodes = {}) {
    return Planned(kIslands, Npu(drops), {.min_nodes = min_nodes})
        .partitions_size();
  };
  EXPECT_EQ(partitions(""), 1);
  EXPECT_EQ(partitions("drops {}"), 3);
  EXPECT_EQ(partitions("drops {}", 2), 1);
  EXPECT_EQ(partitions(R"(drops { alone: "Relu" })"), 2);
  EXPECT_EQ(partitions(R"(drops { only: ["Relu", "Neg"] })"), 0);
  EXPECT_EQ(partitions(R"(drops { only: ["Relu", "Neg"] })", 0), 3);
}

TEST(RuntimesTest, ALoadFailureNeedsItsWholePatternOnTheBackEnd) {
  const std::string profile = Npu(R"pb(drops {}
                                       version: "2.1"
                                       load_failures {
                                         pattern {
                                           name: "Neg"
                                           when: "rank(input[0]) == 1"
                                           input { name: "Relu" }
                                         }
                                         cause: "neg_relu"
                                         detail: "it aborts"
                                       })pb");
  const Report report = Planned(kIslands, profile);
  ASSERT_EQ(report.load_failures_size(), 1);
  EXPECT_THAT(report.load_failures(0).nodes(), ElementsAre("c", "y"));
  EXPECT_EQ(report.load_failures(0).seen_on(), "2.1");
  EXPECT_THAT(
      Planned(kIslands, profile, {.pins = {{"c", "host"}}}).load_failures(),
      IsEmpty());
}

TEST(RuntimesTest, ALoadFailureIsFoundInAFunctionAndCanBeAssumedFixed) {
  constexpr std::string_view kGraph = R"(
    x: float32[2] = input()
    y = local::F(x) {
      function F {
        p: float32[2] = input()
        q: float32[2] = Neg(p)
        return q
      }
    }
    return y)";
  const std::string profile = Npu(
      R"(load_failures { pattern { name: "Neg" } cause: "neg" detail: "no" })");
  const Report report = Planned(kGraph, profile);
  ASSERT_EQ(report.load_failures_size(), 1);
  EXPECT_THAT(report.load_failures(0).nodes(), ElementsAre("y"));
  EXPECT_THAT(
      Planned(kGraph, profile, {.assume_fixed = {accel::Cause::Parse("neg")}})
          .load_failures(),
      IsEmpty());
}

TEST(RuntimesTest, AnEntryCanGiveItsOwnAdvice) {
  const std::string profile = Npu(R"pb(op {
                                         name: "Erf"
                                         require: "rank(input[0]) == 2"
                                         advice: "turn it on"
                                       })pb");
  EXPECT_EQ(Planned(kIslands, profile).fixes(0).change(), "turn it on");
}

TEST(RuntimesTest, AllOrNothingFailsOnEachCauseUntilItIsFixed) {
  const std::string profile = Npu("all_or_nothing: true");
  const Report report = Planned(kIslands, profile);
  ASSERT_EQ(report.load_failures_size(), 1);
  EXPECT_EQ(report.load_failures(0).cause(), "Erf");
  EXPECT_THAT(report.load_failures(0).nodes(), ElementsAre("u", "v"));
  EXPECT_THAT(
      Planned(kIslands, profile, {.assume_fixed = {accel::Cause::Parse("Erf")}})
          .load_failures(),
      IsEmpty());
}

TEST(RuntimesTest, AnExpandedFunctionIsAPartitionOfItsOwn) {
  constexpr std::string_view kGraph = R"(
    x: float32[2] = input()
    a: float32[2] = Relu(x)
    b: float32[2] = HardSwish(a)
    y: float32[2] = Neg(b)
    return y)";
  const std::string parts =
      Npu(R"(drops {} op { name: ["HardSigmoid", "Mul"] })");
  EXPECT_EQ(Layout(Planned(kGraph, parts)), "a | b | y /");
  EXPECT_EQ(Layout(Planned(kGraph, parts + R"(op { name: "HardSwish" })")),
            "a b y /");
  EXPECT_EQ(Layout(Planned(kGraph, Npu("drops {}"))), "a | y / b:HardSigmoid");
}

TEST(RuntimesTest, APartitionOfConstantsAloneCanFail) {
  const auto failures = [](std::string_view op) {
    return Planned(
               absl::StrCat(R"(
      x: float32[2] = input()
      w: int8[2] = weight()
      s: float32[] = weight()
      d: float32[2] = DequantizeLinear(w, s)
      n: float32[2] = Neg(d)
      y: float32[2] = )",
                            op, "(x, n)\nreturn y"),
               Npu(R"(drops {} op { name: "DequantizeLinear" } load_failures { if_no_inputs: true detail: "no" })"))
        .load_failures_size();
  };
  EXPECT_EQ(failures("Add"), 0);
  EXPECT_EQ(failures("Pow"), 1);
}

TEST(RuntimesTest, NoFixIsOwedForShapeArithmetic) {
  const Report report = Planned(
      R"(
    x: float32[n] = input()
    s: int64[1] = Shape(x)
    y: int64[1] = Neg(s)
    return y)",
      Npu(R"(drops {} keeps_shapes_on_host: true op { name: "Shape" })"));
  EXPECT_EQ(Layout(report), "s / y:shape_arithmetic");
  for (const Fix& fix : report.fixes())
    EXPECT_NE(fix.cause(), "shape_arithmetic");
}

TEST(RuntimesTest, MisspeltOperatorsGetTheirSpelling) {
  EXPECT_THAT(
      Planned(
          kLinear,
          R"(op { name: ["Matmul", "LayerNorm", "GELU", "Add", "MyOwnKernel"] })")
          .warnings(),
      ElementsAre(HasSubstr("'Gelu'?"), HasSubstr("'LayerNormalization'?"),
                  HasSubstr("'MatMul'?")));
}

TEST(RuntimesTest, MistakesInTheNewFieldsAreNamed) {
  const auto parsed = [](std::string_view text) {
    return accel::Profile::Parse(absl::StrCat("op { name: 'Relu' } ", text));
  };
  EXPECT_THAT(parsed("runtime: 'ort'"), FailsWith("onnxruntime"));
  EXPECT_THAT(parsed("fusions: 'gelu'"), FailsWith("one of erf_gelu"));
  EXPECT_THAT(parsed("load_failures { detail: 'x' }"),
              FailsWith("needs a pattern"));
  EXPECT_THAT(parsed("load_failures { pattern { input { when: 'rnak(inputs) == "
                     "1' } } detail: 'x' }"),
              FailsWith("load_failures.pattern.when"));
}

}  // namespace
}  // namespace kerf::partition
