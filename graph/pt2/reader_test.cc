// Hand-made programs. Those that torch writes are read in python/tests/pt2.

#include "graph/pt2/reader.h"

#include <cstddef>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/overrides.h"
#include "graph/pt2/archive.h"
#include "graph/testing.h"
#include "graph/text_form.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Strings = std::vector<std::string>;

constexpr char kExample[] = "examples/tiny_cnn.pt2";

std::string Tensor(std::string_view name) {
  return absl::StrCat(R"({"as_tensor":{"name":")", name, "\"}}");
}
std::string Arg(std::string_view name, std::string_view json) {
  return absl::StrCat(R"({"name":")", name, R"(","arg":)", json, "}");
}
std::string Node(std::string_view output, std::string_view op,
                 const Strings& arguments) {
  return absl::StrCat(R"({"target":"torch.ops.)", op, R"(","inputs":[)",
                      absl::StrJoin(arguments, ","), R"(],"outputs":[)",
                      Tensor(output), "]}");
}
std::string Unary(std::string_view output, std::string_view op,
                  std::string_view input) {
  return Node(output, op, {Arg("self", Tensor(input))});
}
// Takes x and the buffer b, and returns y.
std::string GraphOf(const Strings& nodes) {
  return absl::StrCat(R"({"inputs":[)", Tensor("b"), ",", Tensor("x"),
                      R"(],"nodes":[)", absl::StrJoin(nodes, ","),
                      R"(],"outputs":[)", Tensor("y"), "]}");
}
std::string ProgramOf(const Strings& nodes) {
  return absl::StrCat(
      R"({"schema_version":{"major":8,"minor":99},"graph_module":{"graph":)",
      GraphOf(nodes), R"(,"signature":{"output_specs":[],"input_specs":[
      {"buffer":{"arg":{"name":"b"},"buffer_name":"b"}}]}}})");
}
std::string TextOf(const Strings& nodes) {
  const absl::StatusOr<Graph> graph = ParseExportedProgram(ProgramOf(nodes));
  return graph.ok() ? ToText(*graph) : graph.status().ToString();
}
std::string Wrap(const Strings& nodes) {
  return Node("y", "higher_order.wrap_with_set_grad_enabled",
              {Arg("", R"({"as_bool":false})"),
               Arg("", absl::StrCat(R"({"as_graph":{"name":"f","graph":)",
                                    GraphOf(nodes), "}}")),
               Arg("", Tensor("b")), Arg("", Tensor("x"))});
}

TEST(ReaderTest, ReadsEveryKindOfArgument) {
  const struct {
    std::string_view json, text;
  } cases[] = {
      {R"({"as_none":true})", "(_, x)"},
      {R"({"as_int":-3})", "(_, x, a=-3)"},
      {R"({"as_int":18446744073709551615})", "(_, x, a=_)"},
      {R"({"as_ints":[1,2]})", "(_, x, a=[1, 2])"},
      {R"({"as_bools":[true,false]})", "a=[1, 0]"},
      {R"({"as_float":"-Infinity"})", "a=-inf"},
      {R"({"as_floats":[0.5,2]})", "a=[0.5, 2.0]"},
      {R"({"as_floats":[-Infinity, NaN]})", "a=[-inf, nan]"},
      {R"({"as_string":"\"NaN", "b":NaN})", "an object with one field"},
      {R"({"as_strings":["p"]})", R"(a=["p"])"},
      {R"({"as_scalar_type":13})", R"(a="bfloat16")"},
      {R"({"as_memory_format":2})", R"(a="channels_last")"},
      {R"({"as_layout":7})", R"(a="strided")"},
      {R"({"as_device":{"type":"cuda","index":1}})", R"(a="cuda:1")"},
      {R"({"as_operator":"torch.ops.my.op.default"})", R"(a="my.op.default")"},
      {R"({"as_sym_ints":[{"as_int":4},{"as_int":5}]})", "(_, x, a=[4, 5])"},
      {R"({"as_sym_ints":[{"as_int":4},{"as_name":"b"}]})", "(_, b, x, a=_)"},
      {R"({"as_sym_float":{"as_name":"b"}})", "(b, x)"},
      {R"({"as_complex":{"real":1,"imag":2}})", "(_, x, a=_)"},
      {R"({"as_int_lists":[[1],[2]]})", "(_, x, a=_)"},
      {R"({"as_tensors":[{"name":"b"},{"name":"x"}]})", "(b, x, x)"},
      {R"({"as_nested_tensors":[[{"name":"b"}],[{"name":"b"}]]})", "(b, b, x)"},
      {R"({"as_optional_tensors":[{"as_none":true},{"as_tensor":{"name":"b"}}]})",
       "(_, b, x)"},
      {R"({"as_custom_obj":{"name":"b","class_fqn":"c"}})", "(b, x)"},
      {R"({"as_custom_obj":{"name":"o","class_fqn":"c"}})", "(_, x, a=_)"},
      {R"({"as_string_to_argument":{"k":{"as_tensor":{"name":"b"}}}})",
       "(b, x, a=_)"},
      {R"({"as_novelty":1})", R"(unknown kind "as_novelty")"},
      {R"({"as_int":"one"})", R"("as_int" should be an integer)"},
  };
  for (const auto& [json, text] : cases) {
    EXPECT_THAT(TextOf({Node("y", "aten.f.default",
                             {Arg("a", json), Arg("t", Tensor("x"))})}),
                HasSubstr(text));
  }
}

TEST(ReaderTest, AWriteThroughAViewOrdersTheReadsOfItsBase) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Graph graph,
      ParseExportedProgram(ProgramOf({Unary("v", "aten.view.default", "x"),
                                      Unary("p", "aten.cos.default", "x"),
                                      Unary("w", "aten.sin_.default", "v"),
                                      Unary("y", "aten.cos.default", "x")})));
  EXPECT_THAT(graph.after(NodeNamed(graph, "w")),
              testing::ElementsAre(NodeNamed(graph, "p")));
  EXPECT_THAT(graph.after(NodeNamed(graph, "y")),
              testing::ElementsAre(NodeNamed(graph, "w")));
}

TEST(ReaderTest, OutIsWrittenWhereTheFileDoesNotSayHowItIsPassed) {
  EXPECT_THAT(
      TextOf({Node("y", "aten.cos.out",
                   {Arg("self", Tensor("x")), Arg("out", Tensor("b"))})}),
      HasSubstr("b = input()"));
}

TEST(ReaderTest, CollectivesKeepTheirOrder) {
  constexpr std::string_view kReduce = "_c10d_functional.all_reduce.default";
  EXPECT_THAT(TextOf({Unary("r", kReduce, "b"), Unary("y", kReduce, "x")}),
              HasSubstr("after(r)"));
}

TEST(ReaderTest, AChainOfWritesNeedsNoEdges) {
  EXPECT_THAT(TextOf({Unary("a", "aten.cos.default", "x"),
                      Unary("r", "aten.relu_.default", "a"),
                      Unary("y", "aten.cos.default", "r")}),
              testing::AllOf(HasSubstr("return y"), Not(HasSubstr("after("))));
}

TEST(ReaderTest, EdgesGrowLinearly) {
  Strings nodes;
  for (int i = 0; i < 2000; ++i) {
    nodes.push_back(Unary(absl::StrCat("n", i),
                          i < 1000 ? "aten.cos.default" : "aten.sin_.default",
                          "x"));
  }
  nodes.push_back(Unary("y", "aten.cos.default", "x"));
  KERF_ASSERT_OK_AND_ASSIGN(const Graph graph,
                            ParseExportedProgram(ProgramOf(nodes)));
  EXPECT_EQ(FullTopology(graph).num_edges(), 2000);
}

TEST(ReaderTest, WhatIsWrittenIsNeverAConstant) {
  const std::string read = Unary("y", "aten.cos.default", "b");
  EXPECT_THAT(TextOf({read}), HasSubstr("b = weight()"));
  EXPECT_THAT(TextOf({read, Unary("w", "aten.sin_.default", "b")}),
              HasSubstr("b = input()"));
  EXPECT_THAT(TextOf({Wrap({Unary("y", "aten.sin_.default", "b")})}),
              Not(HasSubstr("weight()")));
  KERF_ASSERT_OK_AND_ASSIGN(
      const Graph graph,
      ParseExportedProgram(ProgramOf({Node("z", "aten.zeros.default", {}),
                                      Unary("y", "aten.sin_.default", "z")})));
  EXPECT_FALSE(graph.is_constant_node(NodeNamed(graph, "z")));
}

TEST(ReaderTest, AWeightStaysConstantInsideABody) {
  EXPECT_THAT(TextOf({Wrap({Unary("y", "aten.cos.default", "x")})}),
              HasSubstr("b = input() constant"));
}

TEST(ReaderTest, NestingHasALimit) {
  std::string node = Unary("y", "aten.cos.default", "x");
  for (int i = 0; i < kMaxNesting; ++i) node = Wrap({node});
  EXPECT_THAT(ParseExportedProgram(ProgramOf({node})), IsOk());
  EXPECT_THAT(ParseExportedProgram(ProgramOf({Wrap({node})})),
              FailsWith("limit of 32"));
}

TEST(ReaderTest, NamesWhatIsWrong) {
  const std::string good = ProgramOf({Unary("y", "aten.cos.default", "x")});
  const auto with = [&](std::string_view from, std::string_view to) {
    return ParseExportedProgram(absl::StrReplaceAll(good, {{from, to}}));
  };
  EXPECT_THAT(with(":8,", ":9,"), FailsWith("schema version 9.99 is unknown"));
  EXPECT_THAT(with(":8,", ":7,"), FailsWith("with a newer torch"));
  EXPECT_THAT(with("schema_version", "v"),
              FailsWith("\"schema_version\" is missing"));
  EXPECT_THAT(with("target", "t"), FailsWith("\"target\" is missing"));
  EXPECT_THAT(with("}}}", ""), FailsWith("not JSON"));
  EXPECT_THAT(
      ParseExportedProgram(ProgramOf({Unary("y", "aten.cos.default", "q")})),
      FailsWith("undefined value 'q'"));
}

TEST(ReaderTest, ADimOrAShapeSettlesEverySize) {
  KERF_ASSERT_OK_AND_ASSIGN(const Graph open, ReadPt2(kExample));
  const std::string batch =
      open.type(open.inputs()[0]).shape.value().at(0).name;
  Overrides by_dim, by_shape, wrong;
  by_dim.dims[batch] = 4;
  wrong.dims["batch"] = 4;
  ASSERT_THAT(by_shape.AddType("image=[4,3,32,32]"), IsOk());
  for (const Overrides& overrides : {by_dim, by_shape}) {
    KERF_ASSERT_OK_AND_ASSIGN(const Graph graph, ReadPt2(kExample, overrides));
    EXPECT_THAT(ToText(graph), Not(HasSubstr(batch)));
    EXPECT_EQ(graph.type(graph.outputs()[0]).elements(), 40);
  }
  EXPECT_THAT(ReadPt2(kExample, wrong), FailsWith(batch));
}

TEST(ReaderTest, ADamagedProgramIsReadOrRefused) {
  KERF_ASSERT_OK_AND_ASSIGN(const pt2::Archive archive,
                            pt2::ReadArchive(kExample));
  const std::string& json = archive.program_json;
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 2000; ++round) {
    // Moving the text between two quotation marks mostly leaves valid JSON.
    const auto quoted = [&] {
      const size_t start = json.find('"', random() % (json.size() - 100)) + 1;
      return std::string_view(json).substr(start,
                                           json.find('"', start) - start);
    };
    const std::string_view old = quoted();
    std::string damaged = json;
    damaged.replace(old.data() - json.data(), old.size(), quoted());
    if (const absl::StatusOr<Graph> graph = ParseExportedProgram(damaged);
        graph.ok()) {
      ++read;
      EXPECT_THAT(ParseText(ToText(*graph)), IsOk()) << "round " << round;
    }
  }
  EXPECT_GT(read, 0);
  EXPECT_LT(read, 2000);
}

}  // namespace
}  // namespace kerf::graph
