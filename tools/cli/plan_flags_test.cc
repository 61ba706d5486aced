#include <string>

#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "partition/report.pb.h"
#include "tools/cli/testing.h"

namespace kerf::partition {
namespace {

using cli::Outline;
using cli::ProfileFile;
using cli::ReportFor;

using ::kerf::partition::Report;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kChain[] = R"(
  x: float32[N,4] = input()
  a: float32[N,4] = Relu(x)
  b: float32[N,4] = Exp(a)
  u = Erf(b)
  c: float32[2] = Relu(u)
  d: float32[2] = Exp(c)
  return d)";

TEST(ReportTest, PatternsStartFromEverythingOrNothing) {
  const std::string plan = "device{a b} device{c d} host{u:operator}";
  EXPECT_EQ(Outline(ReportFor(kChain, {"--unsupported=Erf"})), plan);
  EXPECT_EQ(Outline(ReportFor(kChain, {"--supported=Relu|Exp"})), plan);
  EXPECT_EQ(Outline(ReportFor(kChain, {"--supported=.*", "--unsupported=Er."})),
            plan);
  EXPECT_THAT(ReportFor(kChain, {"--unsupported=Er"})->warnings(),
              ElementsAre(HasSubstr("did you mean 'Erf'?")));
  EXPECT_THAT(ReportFor(kChain, {"--unsupported=("}),
              FailsWith("regular expression"));
  EXPECT_THAT(ReportFor(kChain, {}), FailsWith("--backend"));
}

TEST(ReportTest, PatternsOverrideAProfile) {
  const std::string backend =
      "--backend=" + ProfileFile("p", "op { name: ['Relu', 'Exp'] }");
  EXPECT_EQ(Outline(ReportFor(kChain, {backend, "--supported=Erf"})),
            "p{a b u c d}");
  EXPECT_EQ(Outline(ReportFor(kChain, {backend, "--unsupported=Exp"})),
            "host{a:min_nodes b:operator u:operator c:min_nodes d:operator}");
}

TEST(ReportTest, BytesSayWhatTheyCouldNotCount) {
  KERF_ASSERT_OK_AND_ASSIGN(Report report,
                            ReportFor(kChain, {"--unsupported=Erf"}));
  EXPECT_EQ(report.summary().cut_bytes().unknown_values(), 2);
  EXPECT_THAT(report.summary().cut_bytes().settled_by(),
              ElementsAre("--dim=N=SIZE"));
  EXPECT_THAT(report.warnings(), ElementsAre(HasSubstr("unknown rank, 'u'")));

  KERF_ASSERT_OK_AND_ASSIGN(
      report, ReportFor(kChain, {"--unsupported=Erf", "--dim=N=3"}));
  EXPECT_EQ(report.partitions(0).output_bytes(), 48);
  EXPECT_THAT(report.summary().cut_bytes().settled_by(),
              ElementsAre("--shape=u=DTYPE[DIMS]"));

  KERF_ASSERT_OK_AND_ASSIGN(report,
                            ReportFor(kChain, {"--unsupported=Erf", "--dim=N=3",
                                               "--shape=u=int8[5]"}));
  EXPECT_EQ(report.summary().cut_bytes().known(), 53);
  EXPECT_EQ(report.summary().output_bytes().known(), 56);
  EXPECT_TRUE(report.warnings().empty());
}

TEST(ReportTest, AOneNodeModelIsOnePartition) {
  EXPECT_EQ(Outline(ReportFor("x = input()\na = Relu(x)\nreturn a",
                              {"--supported=Relu"})),
            "device{a}");
}

TEST(ReportTest, EachPartOwnsTheConstantsThatItReads) {
  KERF_ASSERT_OK_AND_ASSIGN(const Report report,
                            ReportFor(R"(
    x = input()
    w = weight()
    c: float32[3] = Erf(w)
    a = Concat(x, c)
    u = Erf(a)
    b = Concat(u, c)
    return b)",
                                      {"--unsupported=Erf", "--min_nodes=1"}));
  EXPECT_EQ(Outline(report), "device{a} device{b} host{u:operator}");
  EXPECT_THAT(report.constants(), ElementsAre("c"));
  EXPECT_THAT(report.partitions(1).inputs(), ElementsAre("u"));
  for (const PartitionInfo& part : report.partitions()) {
    EXPECT_THAT(part.constants(), ElementsAre("c"));
    EXPECT_EQ(part.weight_bytes(), 12);
  }
}

TEST(ReportTest, AGetItemStaysWithItsProducer) {
  constexpr char kText[] = R"(
    dialect aten
    x = input()
    t = aten.var_mean.correction(x)
    m = getitem(t)
    y = aten.add.Tensor(m, x)
    return y)";
  EXPECT_EQ(Outline(ReportFor(kText, {"--supported=aten.*"})), "device{t m y}");
  EXPECT_EQ(Outline(ReportFor(kText,
                              {"--unsupported=.*var_mean.*", "--min_nodes=1"})),
            "device{y} host{t:operator m:group}");
}

TEST(ReportTest, AQuantizedUnitMovesWholeWithItsWeight) {
  constexpr char kText[] = R"(
    x = input()
    w = weight()
    u = Erf(x)
    dw = DequantizeLinear(w)
    d = DequantizeLinear(u)
    c = Conv(d, dw)
    q = QuantizeLinear(c)
    return q)";
  EXPECT_EQ(Outline(ReportFor(kText, {"--unsupported=Erf"})),
            "device{d dw c q} host{u:operator}");
  EXPECT_EQ(Outline(ReportFor(kText, {"--unsupported=Erf|QuantizeLinear"})),
            "host{u:operator d:group dw:group c:group q:operator}");
  EXPECT_EQ(
      Outline(ReportFor("x = input()\nw = weight()\nd = DequantizeLinear(w)\n"
                        "m = MatMul(x, d)\nreturn m",
                        {"--supported=MatMul"})),
      "host{d:operator m:group}");
}

constexpr char kBranches[] = R"(
  c = input()
  y = If(c) {
    then_branch {
      a = Relu(c)
      u = Erf(a)
      b = Relu(u)
      return b
    }
    else_branch {
      return c
    }
  }
  return y)";

TEST(ReportTest, ControlFlowNeedsItsBodiesAndBranchesGetTheirOwnPlans) {
  EXPECT_EQ(Outline(ReportFor(kBranches, {"--supported=.*"})), "device{y}");
  KERF_ASSERT_OK_AND_ASSIGN(
      const Report report,
      ReportFor(kBranches, {"--unsupported=Erf", "--min_nodes=1"}));
  EXPECT_EQ(Outline(report), "host{y:body}");
  EXPECT_THAT(report.fallbacks(0).detail(),
              HasSubstr("then_branch, node 'u' (Erf)"));
  EXPECT_EQ(report.summary().inner_nodes(), 3);
  EXPECT_EQ(report.fixes(0).op(), "Erf");
  ASSERT_EQ(report.branches_size(), 2);
  EXPECT_EQ(Outline(report.branches(0).plan()),
            "device{a} device{b} host{u:operator}");
}

TEST(ReportTest, AnIfWithAConstantConditionIsJudgedByTheBranchTaken) {
  const auto plan = [](const std::string& condition) {
    return ReportFor("c = weight() is " + condition + R"(
      x = input()
      y = If(c) {
        then_branch {
          a = Relu(x)
          return a
        }
        else_branch {
          b = Erf(x)
          return b
        }
      }
      return y)",
                     {"--supported=Relu"});
  };
  EXPECT_EQ(Outline(plan("[1]")), "device{y}");
  EXPECT_EQ(plan("[1]")->caveats_size(), 1);
  EXPECT_EQ(Outline(plan("[0]")), "host{y:body}");
}

TEST(ReportTest, WarnsOfNodesThatNoOutputNeeds) {
  EXPECT_THAT(ReportFor("x = input()\na = Relu(x)\nb = Exp(a)\nreturn a",
                        {"--supported=.*"})
                  ->warnings(),
              ElementsAre(HasSubstr("no output needs 1 node, from 'b'")));
}

TEST(ReportTest, AFunctionIsJudgedByItsBodyUnlessItIsNamed) {
  constexpr char kText[] = R"(
    x = input()
    y = local::Gelu(x) {
      function Gelu {
        p = input()
        q = Erf(p)
        return q
      }
    }
    return y)";
  EXPECT_EQ(Outline(ReportFor(kText, {"--supported=Erf"})), "device{y}");
  EXPECT_EQ(Outline(ReportFor(kText, {"--unsupported=Erf"})), "host{y:body}");
  EXPECT_EQ(Outline(ReportFor(
                kText, {"--backend=" +
                        ProfileFile("p", "op { name: 'local::Gelu' }")})),
            "p{y}");
}

TEST(ReportTest, TheFirstBackEndOwnsANodeUnlessItIsPinned) {
  const std::string both =
      "--backend=" + ProfileFile("p", "op { name: ['Relu', 'Exp'] }") + "," +
      ProfileFile("q", "op { name: ['Relu', 'Erf'] }");
  EXPECT_EQ(Outline(ReportFor(kChain, {both, "--min_nodes=1"})),
            "p{a b} q{u} p{c d}");
  EXPECT_EQ(Outline(ReportFor(kChain, {both, "--min_nodes=1", "--pin=[cd]=q",
                                       "--pin=a=host"})),
            "p{b} q{u c} host{a:pinned d:operator}");
  EXPECT_THAT(ReportFor(kChain, {both, "--pin=z=host"}), FailsWith("no node"));
  EXPECT_THAT(ReportFor(kChain, {both, "--pin=a=hots"}),
              FailsWith("mean 'host'?"));
}

TEST(ReportTest, AFileCanGiveTheVerdicts) {
  EXPECT_EQ(
      Outline(ReportFor(
          kChain, {"--verdicts=" + WriteTestFile("v", "\xEF\xBB\xBFu \r\n")})),
      "device{a b} device{c d} host{u:operator}");
  EXPECT_THAT(ReportFor(kChain, {"--verdicts=" + WriteTestFile("v", "u\nz")}),
              FailsWith(":2: the model has no node named 'z'"));
}

}  // namespace
}  // namespace kerf::partition
