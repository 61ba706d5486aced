#include "envinfo/diff.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/proto_io.h"
#include "base/testing.h"
#include "envinfo/report.pb.h"
#include "envinfo/torch_layout.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::envinfo {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr char kReport[] =
    R"pb(schema_version: 1
         torch_version: "2.5.1"
         is_debug_build: "False"
         os: "Ubuntu 22.04 (x86_64)"
         cuda_module_loading: ""
         nvidia_gpu_models: "GPU 0: A100\nGPU 1: A100"
         cudnn_version: "Probably one of the following:\n/a.so\n/b.so"
         is_xpu_available: "True\nXPU used to build PyTorch: 2025"
         pip_version: "pip3"
         pip_packages: "numpy==2.1.0\nonnx_ir==1.2\ntorch==2.5.1"
         conda_packages: "mkl      2023.1   h0   conda-forge"
         caching_allocator_config { PYTORCH_ALLOC_CONF: "a:1,b:2" }
         cpu_info: "CPU(s):   8\nCPU MHz:  2100.1"
         variables { name: "CUDA_HOME" value: "/cuda" }
    )pb";

std::string Text() { return ToTorchLayout(ParseReport(kReport, "").value()); }

std::vector<std::string> Differences(std::string_view a, std::string_view b) {
  const Diff diff =
      Compare(ParseReport(a, "a").value(), ParseReport(b, "b").value());
  std::vector<std::string> lines;
  for (const Difference& d : diff.differences()) {
    lines.push_back(absl::StrCat(d.field(), "[", d.item(), "] ",
                                 d.has_a() ? d.a() : "none", " -> ",
                                 d.has_b() ? d.b() : "none"));
  }
  return lines;
}

TEST(DiffTest, TorchsLayoutReadsBackWhole) {
  KERF_ASSERT_OK_AND_ASSIGN(const Report report, ParseTorchLayout(Text()));
  EXPECT_EQ(report.nvidia_gpu_models(), "GPU 0: A100\nGPU 1: A100");
  EXPECT_FALSE(report.has_gcc_version());
  EXPECT_EQ(ToTorchLayout(report), Text());
}

TEST(DiffTest, FormsOfOneReportDoNotDiffer) {
  const std::string json = ToJson(ParseReport(kReport, "").value()).value();
  for (const std::string& form :
       {json, "Mine:\n```json\n" + json + "```\n", Text(), "\x1B[1m" + Text(),
        "OS: any\nIt broke!\n```text\n" + Text() + "```\nOS: all",
        "> " + absl::StrReplaceAll(Text(), {{"\n", "\r\n> "}}),
        absl::StrReplaceAll(Text(),
                            {{"\n", "\n    "}, {"version:", "version  :"}}),
        absl::StrReplaceAll(Text(),
                            {{"2100.1", "800.0"}, {"onnx_ir", "onnx-ir"}})}) {
    EXPECT_THAT(Differences(kReport, form), IsEmpty()) << form;
  }
}

TEST(DiffTest, WhatMailAndWebPagesDoToAReportIsUndone) {
  const auto with = [](std::string_view from, std::string_view to) {
    return absl::StrReplaceAll(Text(), {{from, to}});
  };
  for (const std::string& form :
       {with("\n", "\n\n"), with("\n", "\n2026-01-02T03:04:05.678Z "),
        with("[pip3]", "\\[pip3\\]"), with("_", "\\_"), with("'", "\u2019"),
        with("build: False", "build: No"), with("==2.1.0", " (2.1.0)"),
        with("==", " "),
        with("CPU(s):   8\nCPU MHz:  ", "CPU(s)=8\n\nCPU MHz=")}) {
    EXPECT_THAT(Differences(Text(), form), IsEmpty()) << form;
  }
}

TEST(DiffTest, WrappedLinesAreJoinedAndProseIsNot) {
  const std::string report =
      "PyTorch version: 2.5.1\n"
      "Python version: 3.13.1 | packaged by conda-forge | (main, Jan 13 2025,~"
      "09:53:10) [GCC 13.3.0] (64-bit runtime)\n"
      "CPU:\nFlags: fpu~vme\n"
      "[conda] pytorch   2.5.1        py3.12_cuda12.4_cudnn9.1.0_0_and_more~"
      "pytorch\n"
      "[conda] torchvision   0.20.1          py312_cu124               "
      "pytorch\n";
  EXPECT_THAT(
      Differences(absl::StrReplaceAll(report, {{"~", " "}}),
                  absl::StrReplaceAll(report, {{"~", "\n"}}) + "Thanks!"),
      IsEmpty());
}

TEST(DiffTest, ReadsVllmsLayout) {
  EXPECT_THAT(Differences("PyTorch version: 2.5.1\nOS: Ubuntu\n"
                          "Is XNNPACK available: True\nCPU:\nCPU(s): 8\n"
                          "[pip3] numpy==2",
                          R"(=====
                               System Info
                             =====
                             OS              : Ubuntu

                             =====
                               PyTorch Info
                             =====
                             PyTorch version      : 2.5.1
                             Is XNNPACK available : True

                             =====
                               CPU Info
                             =====
                             CPU(s): 8

                             =====
                             Versions of relevant libraries
                             =====
                             [pip3] numpy==2)"),
              IsEmpty());
}

TEST(DiffTest, ReadsAndWritesTheLayoutWithTheRocmSdk) {
  const std::string lines =
      "ROCm SDK used to build PyTorch: 7.2.1\nHIP used to build PyTorch: "
      "7.2.5\n\nOS: ";
  const std::string text = "PyTorch version: 2.16.0\n" + lines + "Ubuntu";
  KERF_ASSERT_OK_AND_ASSIGN(const Report report, ParseTorchLayout(text));
  EXPECT_EQ(report.rocm_compiled_version(), "7.2.1");
  EXPECT_EQ(report.hip_compiled_version(), "7.2.5");
  EXPECT_THAT(ToTorchLayout(report), ::testing::HasSubstr(lines));
  EXPECT_THAT(Differences(text, absl::StrReplaceAll(text, {{".2.1", ".3"}})),
              ElementsAre("rocm_compiled_version[] 7.2.1 -> 7.3"));
  EXPECT_THAT(Differences(text,
                          "PyTorch version: 2.16.0\nROCM used to build "
                          "PyTorch: 7.2.5\n\nOS: Ubuntu"),
              IsEmpty());
}

TEST(DiffTest, ListsChangeItemByItem) {
  EXPECT_THAT(
      Differences(Text(),
                  absl::StrReplaceAll(Text(), {{"2.5.1", "2.6.0"},
                                               {"numpy==2.1.0", "triton==3"},
                                               {"CPU(s):   8", "CPU(s): 4"}})),
      ElementsAre("torch_version[] 2.5.1 -> 2.6.0",
                  "pip_packages[numpy] 2.1.0 -> none",
                  "pip_packages[torch] 2.5.1 -> 2.6.0",
                  "pip_packages[triton] none -> 3", "cpu_info[CPU(s)] 8 -> 4"));
}

TEST(DiffTest, VariablesCountBetweenKerfsOwnReports) {
  EXPECT_THAT(
      Differences(kReport, absl::StrReplaceAll(kReport, {{"/cuda", "/c"}})),
      ElementsAre("variables[CUDA_HOME] /cuda -> /c"));
}

TEST(DiffTest, TakesNullsAndFieldsOfLaterVersions) {
  EXPECT_THAT(Differences(R"({"torch_version": "2", "os": null, "new": [1]})",
                          "PyTorch version: 2\nOS: Could not collect"),
              IsEmpty());
}

TEST(DiffTest, SaysWhatIsWrongWithAFile) {
  EXPECT_THAT(ParseReport("", "f"),
              FailsWith("f is not an environment report"));
  EXPECT_THAT(ParseReport("{}", "f"), FailsWith("no torch_version"));
  EXPECT_THAT(ParseReport("{\"os\": ", "f"), FailsWith("f: "));
  EXPECT_THAT(ParseReport(absl::StrReplaceAll(Text(), {{"\n", " "}}), "f"),
              FailsWith("lost its line ends"));
  EXPECT_THAT(ParseReport(Text() + Text(), "f"),
              FailsWith("more than one report"));
}

}  // namespace
}  // namespace kerf::envinfo
