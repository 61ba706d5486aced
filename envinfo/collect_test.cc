// Whole reports, of described machines. The outputs of nvidia-smi, macOS and
// Windows were written from their documented formats, not captured.

#include "envinfo/collect.h"

#include <elf.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "accel/testing.h"
#include "base/host/fake_host.h"
#include "base/host/host.h"
#include "base/host/process.h"
#include "envinfo/report.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::envinfo {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using End = ProcessResult::End;

constexpr char kSite[] = "/env/lib/python3.12/site-packages";

std::string Record(const std::string& key_and_value) {
  return '\0' + ("kerf:" + key_and_value) + '\0';
}

// A library whose dynamic section has one entry.
std::string ElfWith(Elf64_Sxword tag) {
  struct {
    Elf64_Ehdr header = {};
    Elf64_Phdr segment = {};
    Elf64_Dyn entries[2] = {};
  } file;
  file.header.e_phoff = sizeof file.header;
  file.header.e_phnum = 1;
  file.segment.p_type = PT_DYNAMIC;
  file.segment.p_offset = sizeof file.header + sizeof file.segment;
  file.entries[0].d_tag = tag;
  return std::string(reinterpret_cast<char*>(&file), sizeof file)
      .replace(0, SELFMAG, ELFMAG);
}

// Starts as a healthy Linux machine with an A100 and a CUDA 12 torch.
class CollectTest : public ::testing::Test {
 protected:
  CollectTest() {
    host_.SetVariable("PATH", "/env/bin:/sbin");
    host_.AddFile("/env/bin/python").executable = true;
    host_.AddFile("/sbin/ldconfig").executable = true;
    host_.Prints("maxsize",
                 Record(absl::StrCat("path=", kSite)) + Record("prefix=/env"));
    SetTorch("2.5.1+cu124", "'12.4'");
    Install("torchvision", "0.20.1+cu124", "Requires-Dist: torch (==2.5.1)\n");
    Install("nvidia-cublas-cu12", "12.4.5.8");
    Install("nvidia-cudnn-cu12", "9.1.0.70");
    Install("nvidia-ml-py", "13.580.65");
    Install("onnxruntime-gpu", "1.20.0");
    AddToSite("nvidia/cudnn/lib/libcudnn.so.9");
    SetGpu("550.54.15", "8.0");
  }

  void AddToSite(const std::string& path, std::string bytes = "") {
    host_.AddFile(absl::StrCat(kSite, "/", path), std::move(bytes));
  }
  void Install(const std::string& name, const std::string& version,
               const std::string& more = "") {
    AddToSite(name + ".dist-info/METADATA",
              absl::StrCat("Name: ", name, "\nVersion: ", version, "\n", more));
  }
  void SetTorch(const std::string& version, const std::string& cuda,
                const std::string& hip = "None") {
    Install("torch", version);
    AddToSite("torch/version.py",
              absl::StrCat("__version__ = '", version, "'\ndebug = False\n",
                           "cuda: Optional[str] = ", cuda, "\nhip = ", hip));
  }
  void SetGpu(const std::string& driver, const std::string& capability) {
    host_.Prints("nvidia-smi",
                 "| NVIDIA-SMI 1  Driver Version: " + driver + "  |");
    host_.Prints("nvidia-smi -L",
                 "GPU 0: NVIDIA A100 (UUID: GPU-ab12)\n"
                 "  MIG 1g.5gb Device 0: (UUID: MIG-cd34)\n");
    host_.Prints("nvidia-smi --query", capability + "\n");
  }
  void BreakSmi(const ProcessResult& result) {
    for (const char* command :
         {"nvidia-smi", "nvidia-smi -L", "nvidia-smi --query"}) {
      host_.OnCommand(command, result);
    }
  }

  Report Get() const { return Collect(host_, options_).value(); }

  // Each finding as one line: its id, then its evidence.
  std::vector<std::string> Findings() const {
    std::vector<std::string> lines;
    const Report report = Get();
    for (const Finding& finding : report.findings()) {
      EXPECT_NE(finding.remedy(), "");
      lines.push_back(finding.id() + ": " +
                      absl::StrJoin(finding.evidence(), "; "));
    }
    return lines;
  }
  void ExpectOnly(const std::string& id, const std::string& evidence) const {
    EXPECT_THAT(Findings(), ElementsAre(AllOf(::testing::StartsWith(id + ":"),
                                              HasSubstr(evidence))));
  }

  FakeHost host_;
  Options options_;
};

TEST_F(CollectTest, AHealthyMachineHasNoFindings) {
  const Report report = Get();
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_EQ(report.is_cuda_available(), "True");
  EXPECT_THAT(report.inferred_fields(), Contains("is_cuda_available"));
  EXPECT_EQ(report.cuda_module_loading(), "LAZY");
  EXPECT_EQ(report.nvidia_driver_version(), "550.54.15");
  EXPECT_EQ(report.nvidia_gpu_models(),
            "GPU 0: NVIDIA A100\n  MIG 1g.5gb Device 0:");
}

TEST_F(CollectTest, ACudaTorchOnAMachineWithNoGpuIsHealthy) {
  BreakSmi({});
  host_.SetVariable("CUDA_VISIBLE_DEVICES", "");
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_EQ(Get().is_cuda_available(), "False");
}

TEST_F(CollectTest, ADriverNeedsOnlyTheMajorVersionOfCuda) {
  SetGpu("525.60.13", "8.0");
  EXPECT_THAT(Findings(), IsEmpty());
  SetGpu("470.82.01", "8.0");
  ExpectOnly("driver_too_old", "needs driver 525");
  EXPECT_EQ(Get().is_cuda_available(), "False");
  host_.SetVariable("LD_LIBRARY_PATH", "/cuda/compat/lib");
  host_.AddFile("/cuda/compat/lib/libcuda.so.1");
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(CollectTest, ReadsTheBannerOfDriversFrom610On) {
  host_.Prints("nvidia-smi",
               "| NVIDIA-SMI 610.47  KMD Version: 610.47  "
               "CUDA UMD Version: 13.3 |");
  EXPECT_EQ(Get().nvidia_driver_version(), "610.47");
  EXPECT_EQ(Get().is_cuda_available(), "True");
}

TEST_F(CollectTest, ProcStandsInForNvidiaSmi) {
  BreakSmi({});
  accel::AddPciCard(host_, "0000:3b:00.0", "0x10de", "");
  ExpectOnly("no_driver", "NVIDIA GPU [10de:0002]");
  host_.AddFile(
      "/proc/driver/nvidia/version",
      "NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.82.01  Wed");
  ExpectOnly("driver_too_old", "470.82.01");
}

TEST_F(CollectTest, ASickDriverIsNamed) {
  BreakSmi(
      {.end = End::kExited,
       .code = 18,
       .out = "Failed to initialize NVML: Driver/library version mismatch"});
  ExpectOnly("driver_mismatch", "status 18");
  BreakSmi({.end = End::kTimedOut});
  ExpectOnly("driver_unresponsive", "timed out");
  BreakSmi({.end = End::kExited, .out = "| 0 Tesla |\n| ERR!  41C |"});
  ExpectOnly("gpu_error", "ERR! 41C");
}

TEST_F(CollectTest, CpuOnlyTorchOnAGpuMachine) {
  SetTorch("2.5.1+cpu", "None");
  Install("torchvision", "0.20.1+cpu");
  ExpectOnly("cpu_only_torch", "NVIDIA A100");
  EXPECT_FALSE(Get().has_cuda_compiled_version());
}

TEST_F(CollectTest, AGpuThatTheBuildHasNoCodeFor) {
  SetGpu("570.1", "12.0");
  ExpectOnly("gpu_not_in_build", "needs CUDA 12.8 or later");
  const std::string nul(1, '\0');
  AddToSite("torch/lib/libtorch_python.so",
            nul + "sm_70 sm_90 compute_90" + nul);
  EXPECT_THAT(Findings(), IsEmpty());
  SetGpu("570.1", "6.1");
  ExpectOnly("gpu_not_in_build", "with code for sm_70 sm_90 compute_90");
}

TEST_F(CollectTest, MixedCudaWheels) {
  Install("nvidia-cuda-runtime", "13.0.88");
  ExpectOnly("mixed_cuda_wheels", "CUDA 13: nvidia-cuda-runtime==13.0.88");
}

TEST_F(CollectTest, TwoCudnnsAndWhichOneTorchLoads) {
  host_.AddLink("/usr/lib/libcudnn.so.9", "/usr/lib/libcudnn.so.9.8.0");
  host_.AddFile("/usr/lib/libcudnn.so.9.8.0");
  host_.Prints("ldconfig", "\tlibcudnn.so.9 (libc6) => /usr/lib/libcudnn.so.9");
  ExpectOnly("multiple_cudnn",
             "libcudnn.so.9 (wheel, version 9.1.0.70): torch loads this one; "
             "/usr/lib/libcudnn.so.9.8.0 (system, version 9.8.0)");
  EXPECT_EQ(Get().cudnn_version(), "/usr/lib/libcudnn.so.9.8.0");

  host_.SetVariable("LD_LIBRARY_PATH", "/usr/lib");
  AddToSite("torch/lib/libtorch_global_deps.so", ElfWith(DT_RPATH));
  ExpectOnly("multiple_cudnn", "9.1.0.70): torch loads this one");
  AddToSite("torch/lib/libtorch_global_deps.so", ElfWith(DT_RUNPATH));
  ExpectOnly("multiple_cudnn", "9.8.0): torch loads this one");
}

TEST_F(CollectTest, TwoCopiesOfOneCudnnReleaseAreHarmless) {
  host_.AddFile("/opt/libcudnn.so.9.1.0");
  host_.SetVariable("LD_LIBRARY_PATH", "/opt");
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_EQ(Get().cudnn_installs_size(), 2);
}

TEST_F(CollectTest, CopiesOfOneCudnnFileAreHarmless) {
  AddToSite("nvidia/cudnn/lib/libcudnn.so.9", "one");
  host_.AddFile("/a/libcudnn.so.9", "one");
  host_.SetVariable("LD_LIBRARY_PATH", "/a:/b:/c");
  EXPECT_THAT(Findings(), IsEmpty());
  // The wheel's release, built for another CUDA, and a copy of that.
  host_.AddFile("/b/libcudnn.so.9", "two");
  ExpectOnly("multiple_cudnn", "/b/libcudnn.so.9");
  host_.AddFile("/c/libcudnn.so.9.1.0", "two");
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(CollectTest, OnnxRuntimeBuiltForAnotherCuda) {
  const std::string info = "onnxruntime/capi/build_and_package_info.py";
  AddToSite(info, "package_name = 'onnxruntime-gpu'\ncuda_version = '12.2'\n");
  EXPECT_THAT(Findings(), IsEmpty());
  AddToSite(info, "package_name = 'onnxruntime-gpu'\ncuda_version = '13.0'\n");
  ExpectOnly("onnxruntime_cuda_mismatch",
             "onnxruntime-gpu==1.20.0 is built for CUDA 13.0; torch "
             "2.5.1+cu124 is built for CUDA 12.4");
  AddToSite(info, "package_name = 'onnxruntime'\n");
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(CollectTest, AnOlderOnnxRuntimeNamesItsCudaInItsProvider) {
  const std::string code(Host::kSmallFile, '\xFF');
  for (const std::string& library :
       {"libcudart.so.11.0" + code, code + "libcudart.so.11.0"}) {
    AddToSite("onnxruntime/capi/libonnxruntime_providers_cuda.so", library);
    ExpectOnly("onnxruntime_cuda_mismatch", "is built for CUDA 11;");
  }
}

TEST_F(CollectTest, TheRocmSdkHasAVersionOfItsOwn) {
  EXPECT_EQ(Get().rocm_compiled_version(), "N/A");
  SetTorch("2.5.1+rocm6.2", "None", "'6.2.41133'");
  EXPECT_EQ(Get().rocm_compiled_version(), "N/A");
  SetTorch("2.16.0", "None", "'7.2.5'\nrocm: Optional[str] = '7.2.1'");
  EXPECT_EQ(Get().rocm_compiled_version(), "7.2.1");
  EXPECT_EQ(Get().hip_compiled_version(), "7.2.5");
}

TEST_F(CollectTest, APathThatIsNotUtf8IsOpenedAndThenReportedAsText) {
  host_.AddFile("/caf\xE9/libcudnn.so.8");
  host_.Prints("ldconfig", "libcudnn.so.8 => /caf\xE9/libcudnn.so.8");
  ExpectOnly("multiple_cudnn", "/caf\uFFFD/libcudnn.so.8");
}

TEST_F(CollectTest, TwoOnnxRuntimes) {
  Install("onnxruntime_extensions", "0.13");
  EXPECT_THAT(Findings(), IsEmpty());
  Install("onnxruntime", "1.19.2");
  ExpectOnly("onnxruntime_conflict", "1.19.2; onnxruntime-gpu==1.20.0");
}

TEST_F(CollectTest, TorchvisionBuiltForAnotherTorch) {
  Install("torchvision", "0.20.0", "Requires-Dist: torch==2.5.0\n");
  ExpectOnly("torchvision_mismatch", "needs torch==2.5.0");
  Install("torchvision", "0.19.1", "Requires-Dist: torch\n");
  ExpectOnly("torchvision_mismatch", "needs torch==2.4.*");
  Install("torchvision", "0.20.1+cu118");
  ExpectOnly("torchvision_mismatch", "is a cu11 build");
  Install("torchvision", "0.19.1", "Requires-Dist: torch>=2.4,<3\n");
  EXPECT_THAT(Findings(), IsEmpty());
  Install("torchvision", "0.19.0a0", "Requires-Dist: torch\n");
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(CollectTest, AMaskThatHidesEveryDevice) {
  for (const char* mask : {"0", "0,9", "GPU-ab", "MIG-cd34"}) {
    host_.SetVariable("CUDA_VISIBLE_DEVICES", mask);
    EXPECT_THAT(Findings(), IsEmpty()) << mask;
  }
  for (const char* mask : {"", "-1", "1", "GPU-ff"}) {
    host_.SetVariable("CUDA_VISIBLE_DEVICES", mask);
    ExpectOnly("devices_hidden", absl::StrCat("=\"", mask, "\""));
    EXPECT_EQ(Get().is_cuda_available(), "False");
  }
}

TEST_F(CollectTest, AStubCountsOnlyAheadOfTheDriver) {
  host_.AddFile("/cuda/stubs/libcuda.so.1");
  host_.AddFile("/driver/libcuda.so.1");
  host_.SetVariable("LD_LIBRARY_PATH", "/driver:/cuda/stubs");
  EXPECT_THAT(Findings(), IsEmpty());
  host_.SetVariable("LD_LIBRARY_PATH", "/cuda/stubs:/driver");
  ExpectOnly("stub_driver", "/cuda/stubs/libcuda.so.1");
  host_.AddFile("/copied/libcuda.so.1", "ELF stub.c cuInit");
  host_.SetVariable("LD_LIBRARY_PATH", "/copied");
  ExpectOnly("stub_driver", "/copied/libcuda.so.1");
  EXPECT_EQ(Get().is_cuda_available(), "False");
}

TEST_F(CollectTest, TheNewestMinidump) {
  host_.AddFile("/tmp/pytorch_crashes/a.dmp").changed =
      absl::FromUnixSeconds(90);
  host_.AddFile("/tmp/pytorch_crashes/b.dmp").changed =
      absl::FromUnixSeconds(5);
  ExpectOnly("crash_minidump", "a.dmp, written 1970-01-01 00:01:30 UTC");
}

TEST_F(CollectTest, ARocmWheelWithNoGpuAndAnIntelGpuGetTheirOwnLines) {
  BreakSmi({});
  SetTorch("2.5.1+rocm6.2", "None", "'6.2.41133-dd7f95766'");
  Install("torchvision", "0.20.1+rocm6.2");
  accel::AddPciCard(host_, "0000:00:02.0", "0x8086", "i915");
  const Report report = Get();
  EXPECT_THAT(Findings(), IsEmpty());
  EXPECT_EQ(report.hip_compiled_version(), "6.2.41133-dd7f95766");
  EXPECT_EQ(report.cuda_compiled_version(), "N/A");
  EXPECT_EQ(report.is_cuda_available(), "False");
  ASSERT_EQ(report.other_gpus_size(), 2);
  EXPECT_THAT(report.other_gpus(0).value(), HasSubstr("no AMD GPU"));
  EXPECT_THAT(report.other_gpus(1).value(), HasSubstr("present, not usable"));
}

TEST_F(CollectTest, WhatTorchSaysBeatsInference) {
  options_.deep = true;
  host_.Prints(
      "faulthandler",
      Record("step=x") + Record("is_cuda_available=False") + Record("done="));
  EXPECT_EQ(Get().is_cuda_available(), "False");
  EXPECT_THAT(Get().inferred_fields(), ElementsAre("is_xnnpack_available"));
}

TEST_F(CollectTest, CondaPackagesComeFromCondaMeta) {
  host_.AddFile("/env/conda-meta/history");
  host_.AddFile("/env/conda-meta/zlib-1.3-h0.json", "{}");
  host_.AddFile("/env/conda-meta/blas-1.0-mkl.json",
                R"({"channel": "https://host/pkgs/main/linux-64"})");
  host_.AddFile("/env/conda-meta/cuda-nvrtc-12.4-0.json",
                R"({"channel": "https://u:p/w@host/t/tk-1/nvidia/linux-64"})");
  AddToSite("torch.dist-info/INSTALLER", "pip\n");
  const std::string rows =
      "blas                       1.0              mkl\n"
      "cuda-nvrtc                 12.4             0                nvidia\n"
      "torch                      2.5.1+cu124      pypi_0           pypi";
  EXPECT_FALSE(Get().has_conda_packages());
  EXPECT_EQ(Get().inactive_conda_packages(), rows);
  host_.SetVariable("CONDA_PREFIX", "/env");
  EXPECT_EQ(Get().conda_packages(), rows);
}

TEST(CollectElsewhereTest, ABareLinuxMachineStillGetsAReport) {
  FakeHost host({.libc = "glibc-2.39"});
  host.AddFile("/etc/os-release",
               "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 24.04\"\n");
  host.AddFile("/proc/cpuinfo", "model name\t: EPYC 7763\n");
  const Report report = Collect(host, {}).value();
  EXPECT_EQ(report.os(), "Ubuntu 24.04 (x86_64)");
  EXPECT_EQ(report.libc_version(), "glibc-2.39");
  EXPECT_EQ(report.cpu_info(), "Architecture: x86_64\nModel name: EPYC 7763");
  EXPECT_EQ(report.torch_version(), "N/A");
  EXPECT_FALSE(report.has_pip_packages());
  EXPECT_THAT(report.findings(), IsEmpty());
}

TEST(CollectElsewhereTest, MacOs) {
  FakeHost host({.os = Os::kMacOs, .machine = "arm64"});
  host.Prints("sw_vers", "14.5\n");
  host.Prints("sysctl", "Apple M2 Pro\n");
  host.Prints("clang",
              "Apple clang version 15.0.0 (clang-1500.3.9.4)\nTarget:");
  host.Prints("gcc", "Apple clang version 15.0.0 (clang-1500.3.9.4)\n");
  host.Prints("kextstat", " 150 0 0xff 0x2000 com.nvidia.CUDA (1.1.0) <4 1>\n");
  host.AddFile("/usr/local/cuda/lib/libcudnn.7.dylib");
  const Report report = Collect(host, {}).value();
  EXPECT_EQ(report.os(), "macOS 14.5 (arm64)");
  EXPECT_EQ(report.cpu_info(), "Apple M2 Pro");
  EXPECT_EQ(report.clang_version(), "15.0.0 (clang-1500.3.9.4)");
  EXPECT_FALSE(report.has_gcc_version());
  EXPECT_EQ(report.libc_version(), "N/A");
  EXPECT_EQ(report.nvidia_driver_version(), "1.1.0");
  EXPECT_EQ(report.cudnn_version(), "/usr/local/cuda/lib/libcudnn.7.dylib");
}

TEST(CollectElsewhereTest, Windows) {
  FakeHost host({.os = Os::kWindows, .machine = "AMD64"});
  host.SetVariable("USERPROFILE", "C:\\Users\\ana");
  host.SetVariable("VIRTUAL_ENV", "C:\\Users\\ana\\env");
  host.SetVariable("CUDA_PATH", "C:\\CUDA");
  host.AddFile("C:\\CUDA/bin/12.4/cudnn64_9.dll");
  host.AddFile("C:\\Users\\ana\\env/Scripts/python.exe").executable = true;
  host.AddFile(
      "C:\\Users\\ana\\env/Lib/site-packages/numpy-2.1.0.dist-info/RECORD");
  host.AddFile("C:\\Windows\\System32\\nvidia-smi.exe");
  host.Prints("System32\\nvidia-smi.exe", "| Driver Version: 560.94   |\r\n");
  host.Prints("Win32_OperatingSystem",
              "\r\nCaption        : Microsoft Windows 11 Pro\r\n"
              "OSArchitecture : 64-bit\r\nVersion        : 10.0.22631\r\n");
  host.Prints("Win32_Processor",
              "\r\nName         : Core i9\r\nL2CacheSpeed : \r\n\r\n"
              "Name         : Core i9\r\nL2CacheSpeed : 3\r\n");
  const Report report = Collect(host, {}).value();
  EXPECT_EQ(report.os(), "Microsoft Windows 11 Pro (10.0.22631 64-bit)");
  EXPECT_EQ(report.cpu_info(),
            "----------------------\nName: Core i9\nL2CacheSpeed: None\n"
            "----------------------\nName: Core i9\nL2CacheSpeed: 3");
  EXPECT_EQ(report.nvidia_driver_version(), "560.94");
  EXPECT_EQ(report.cudnn_version(), "C:\\CUDA/bin/12.4/cudnn64_9.dll");
  EXPECT_EQ(report.pip_packages(), "numpy==2.1.0");
  EXPECT_EQ(report.python_executable(), "~\\env/Scripts/python.exe");
}

}  // namespace
}  // namespace kerf::envinfo
