// Checks for packages and libraries that do not belong together.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/host/host.h"
#include "envinfo/checks.h"
#include "envinfo/facts.h"
#include "envinfo/packages.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"
#include "envinfo/torch_build.h"

namespace kerf::envinfo {
namespace {

// The CUDA major version that one of NVIDIA's wheels belongs to, or 0.
int CudaOfWheel(const std::string& name, const Package& package) {
  // From CUDA 13 these have no suffix, and have the toolkit's version.
  constexpr auto kUnsuffixed = std::to_array<std::string_view>(
      {"nvidia-cublas", "nvidia-cuda-cupti", "nvidia-cuda-nvrtc",
       "nvidia-cuda-runtime", "nvidia-nvjitlink", "nvidia-nvtx"});
  if (std::ranges::count(kUnsuffixed, name) > 0) {
    const int major = Major(package.version);
    return major >= 13 ? major : 0;
  }
  return Major(FirstMatch(name, R"(^nvidia-.*-cu(\d\d)$)").value_or(""));
}

// Whether `version` meets the ==, >= and < clauses of `specifier`.
bool Satisfies(std::string_view version, std::string_view specifier) {
  const std::vector<int> have = Release(version);
  for (std::string_view clause : absl::StrSplit(specifier, ',')) {
    if (absl::ConsumePrefix(&clause, "==")) {
      const bool matches = absl::ConsumeSuffix(&clause, "*")
                               ? version.starts_with(clause)
                               : have == Release(clause);
      if (!matches) return false;
    } else if (absl::ConsumePrefix(&clause, ">=")) {
      if (have < Release(clause)) return false;
    } else if (absl::ConsumePrefix(&clause, "<") && !clause.starts_with('=')) {
      if (have >= Release(clause)) return false;
    }
  }
  return true;
}

// torchvision 0.15 came with torch 2.0 and 0.5 with 1.4, and each went in step.
std::string TorchOfVision(std::string_view version) {
  const std::vector<int> release = Release(version);
  if (release.size() < 2 || release[0] != 0 || release[1] < 5) return "";
  return release[1] >= 15 ? absl::StrCat("==2.", release[1] - 15, ".*")
                          : absl::StrCat("==1.", release[1] - 1, ".*");
}

// "cpu", "cu12" or "rocm6": builds that differ in this do not work together.
std::optional<std::string> Flavour(std::string_view version) {
  return FirstMatch(version, R"(\+(cpu|xpu|cu\d\d|rocm\d+))");
}

std::optional<std::string> Flavour(const TorchBuild& torch) {
  if (!torch.cuda.empty()) return absl::StrCat("cu", Major(torch.cuda));
  return torch.IsCpuOnly() ? "cpu" : Flavour(torch.version);
}

// "9.1.0", or "" for a version such as "9", which does not say which release.
std::string ReleaseOf(const CudnnInstall& install) {
  std::vector<std::string> parts = absl::StrSplit(install.version(), '.');
  if (parts.size() < 3) return "";
  parts.resize(3);
  return absl::StrJoin(parts, ".");
}

// Whether all are one library, each tied to another by its release or its
// bytes. Files are read only where the releases leave a doubt.
bool AreOneLibrary(const Host& host, std::span<const CudnnInstall> installs) {
  std::vector<size_t> group(installs.size());
  std::iota(group.begin(), group.end(), 0);
  const auto join_if = [&](const auto& same) {
    for (size_t i = 0; i < installs.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        const size_t from = group[i];
        const size_t to = group[j];
        if (from != to && same(installs[i], installs[j])) {
          std::ranges::replace(group, from, to);
        }
      }
    }
  };
  join_if([](const CudnnInstall& a, const CudnnInstall& b) {
    return !ReleaseOf(a).empty() && ReleaseOf(a) == ReleaseOf(b);
  });
  join_if([&](const CudnnInstall& a, const CudnnInstall& b) {
    return host.AreCopies(a.path(), b.path());
  });
  return std::ranges::all_of(group, [&](size_t g) { return g == group[0]; });
}

// The CUDA that the onnxruntime in `folder` was built for; "" if none.
std::string CudaOfOnnxRuntime(const Host& host, const std::string& folder) {
  const std::string info =
      host.ReadValue(folder + "/capi/build_and_package_info.py");
  if (!info.empty()) return AssignedValue(info, "cuda_version");
  // Older wheels lack that file, but their provider names the libraries that it
  // needs: near its start, or at its end if the wheel's repair moved the names.
  constexpr uint64_t kPart = 64 << 10;
  const std::string provider =
      folder + "/capi/libonnxruntime_providers_cuda.so";
  const uint64_t size = host.Stat(provider).value_or(FileInfo()).size;
  for (const uint64_t offset : {uint64_t{0}, size - std::min(size, kPart)}) {
    if (auto major = FirstMatch(host.ReadAt(provider, offset, kPart),
                                R"(libcudart\.so\.(\d+))")) {
      return *major;
    }
  }
  return "";
}

}  // namespace

MaybeFinding CheckCudaWheels(const Facts& facts) {
  std::map<int, std::vector<std::string>> by_cuda;
  for (const auto& [name, package] : facts.packages) {
    if (const int cuda = CudaOfWheel(name, package)) {
      by_cuda[cuda].push_back(package.Pin());
    }
  }
  const int wanted = facts.torch ? Major(facts.torch->cuda) : 0;
  if (wanted != 0) {
    auto& members = by_cuda[wanted];
    members.insert(members.begin(), "torch==" + facts.torch->version);
  }
  if (by_cuda.size() < 2) return std::nullopt;
  std::vector<int> majors;
  std::vector<std::string> evidence;
  for (const auto& [cuda, pins] : by_cuda) {
    majors.push_back(cuda);
    evidence.push_back(
        absl::StrCat("CUDA ", cuda, ": ", absl::StrJoin(pins, ", ")));
  }
  return MakeFinding(
      "mixed_cuda_wheels",
      absl::StrCat("wheels for CUDA ", absl::StrJoin(majors, " and "),
                   " are mixed"),
      evidence,
      absl::StrCat("uninstall all nvidia-* wheels, since they share folders, "
                   "and reinstall only those for ",
                   wanted != 0 ? absl::StrCat("CUDA ", wanted) : "one CUDA"));
}

MaybeFinding CheckCudnn(const Host& host, const Facts& facts) {
  std::vector<std::string> evidence;
  for (const CudnnInstall& install : facts.cudnn) {
    evidence.push_back(absl::StrCat(
        install.path(), " (", install.origin(), ", version ", install.version(),
        ")", install.loaded_by_torch() ? ": torch loads this one" : ""));
  }
  std::vector<std::string> wheels;
  for (const auto& [name, package] : facts.packages) {
    if (name.starts_with("nvidia-cudnn-cu")) wheels.push_back(package.Pin());
  }
  if (wheels.size() > 1) {
    evidence.push_back(absl::StrJoin(wheels, " and ") +
                       " overwrite each other's files");
  } else if (AreOneLibrary(host, facts.cudnn)) {
    return std::nullopt;
  }
  return MakeFinding(
      "multiple_cudnn", "more than one cuDNN can be loaded", evidence,
      "keep the one that came with torch; uninstall the other or take it off "
      "the library path, so that parts of the two are never mixed");
}

MaybeFinding CheckOnnxRuntimes(const Facts& facts) {
  std::vector<std::string> pins;
  for (const char* suffix : {"", "-gpu", "-directml", "-migraphx", "-openvino",
                             "-rocm", "-training"}) {
    const auto found = facts.packages.find(absl::StrCat("onnxruntime", suffix));
    if (found != facts.packages.end()) pins.push_back(found->second.Pin());
  }
  if (pins.size() < 2) return std::nullopt;
  return MakeFinding(
      "onnxruntime_conflict",
      "several onnxruntime packages share one folder, so the last installed "
      "wins",
      pins, "uninstall all of them, then install only the one that you want");
}

MaybeFinding CheckOnnxRuntimeCuda(const Host& host, const Facts& facts) {
  const int wanted = facts.torch ? Major(facts.torch->cuda) : 0;
  if (wanted == 0) return std::nullopt;
  // Only the one that Python imports matters.
  const auto root =
      std::ranges::find_if(facts.layout.path, [&](const std::string& folder) {
        return host.Exists(folder + "/onnxruntime/capi");
      });
  if (root == facts.layout.path.end()) return std::nullopt;
  const std::string folder = *root + "/onnxruntime";
  const std::string cuda = CudaOfOnnxRuntime(host, folder);
  const int its = Major(cuda);
  if (its == 0 || its == wanted) return std::nullopt;
  const auto package = facts.packages.find("onnxruntime-gpu");
  return MakeFinding(
      "onnxruntime_cuda_mismatch",
      "ONNX Runtime and torch were built for different CUDAs",
      {absl::StrCat(
           package == facts.packages.end() ? folder : package->second.Pin(),
           " is built for CUDA ", cuda),
       absl::StrCat("torch ", facts.torch->version, " is built for CUDA ",
                    facts.torch->cuda)},
      absl::StrCat("install an onnxruntime-gpu for CUDA ", wanted,
                   ", or a torch for CUDA ", its,
                   "; ONNX Runtime cannot use torch's CUDA libraries, and runs "
                   "on the CPU unless it finds its own"));
}

MaybeFinding CheckCompanion(const Host& host, const Facts& facts,
                            const std::string& name) {
  const auto found = facts.packages.find(name);
  if (!facts.torch || found == facts.packages.end()) return std::nullopt;
  const Package& companion = found->second;
  std::string wanted = RequirementOn(host, companion, "torch");
  // Builds from source are not numbered in step with each other.
  const bool from_source =
      FirstMatch(absl::StrCat(companion.version, " ", facts.torch->version),
                 R"((\da\d|\.dev))")
          .has_value();
  if (wanted.empty() && name == "torchvision" && !from_source) {
    wanted = TorchOfVision(companion.version);
  }
  const std::optional<std::string> its = Flavour(companion.version);
  const std::optional<std::string> torchs = Flavour(*facts.torch);
  std::vector<std::string> evidence;
  if (!Satisfies(facts.torch->version, wanted)) {
    evidence = {absl::StrCat(companion.Pin(), " needs torch", wanted),
                "torch is " + facts.torch->version};
  } else if (its && torchs && its != torchs) {
    evidence = {absl::StrCat(companion.Pin(), " is a ", *its, " build"),
                absl::StrCat("torch ", facts.torch->version, " is a ", *torchs,
                             " build")};
  } else {
    return std::nullopt;
  }
  return MakeFinding(
      name + "_mismatch", name + " was built for another torch", evidence,
      absl::StrCat("reinstall torch and ", name,
                   " together, in one command and from one index"));
}

}  // namespace kerf::envinfo
