#include "envinfo/libraries.h"

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/host/host.h"
#include "envinfo/packages.h"
#include "envinfo/probes.h"
#include "envinfo/python.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"
#include "envinfo/torch_build.h"

namespace kerf::envinfo {
namespace {

constexpr char kCudnn[] = "libcudnn.so";

template <typename T>
std::optional<T> ReadAt(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
    return std::nullopt;
  }
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

std::vector<std::string> FilesIn(const Host& host,
                                 std::span<const std::string> folders,
                                 std::string_view stem) {
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const std::string& name : host.List(folder)) {
      if (name.starts_with(stem)) files.push_back(folder + "/" + name);
    }
  }
  return files;
}

// The version of the cuDNN wheel that put `file` there, if one did.
std::optional<std::string> WheelVersion(const Host& host,
                                        const Packages& packages,
                                        std::string_view file) {
  for (const auto& [name, package] : packages) {
    if (name.starts_with("nvidia-cudnn-cu") &&
        file.starts_with(host.RealPath(ParentFolder(package.metadata_folder)) +
                         "/nvidia/")) {
      return package.version;
    }
  }
  return std::nullopt;
}

bool IsStub(const Host& host, const std::string& file) {
  if (absl::StrContains(file, "/stubs/") ||
      absl::StrContains(host.RealPath(file), "/stubs/")) {
    return true;
  }
  // A copy: the stub is tiny beside a driver, and names its source file.
  const std::string bytes = host.ReadBytes(file);
  return bytes.size() < Host::kSmallFile && absl::StrContains(bytes, "stub.c");
}

}  // namespace

std::vector<std::string> ParseLoaderCache(std::string_view output) {
  constexpr std::string_view kArrow = " => ";
  std::vector<std::string> paths;
  for (const std::string& line : Lines(output)) {
    const size_t arrow = line.find(kArrow);
    if (arrow != line.npos) paths.push_back(line.substr(arrow + kArrow.size()));
  }
  return paths;
}

bool HasRunPath(std::string_view elf) {
  const auto header = ReadAt<Elf64_Ehdr>(elf, 0);
  if (!header || !elf.starts_with(ELFMAG)) return false;
  for (int i = 0; i < header->e_phnum; ++i) {
    const auto segment =
        ReadAt<Elf64_Phdr>(elf, header->e_phoff + i * sizeof(Elf64_Phdr));
    if (!segment || segment->p_type != PT_DYNAMIC) continue;
    for (uint64_t at = segment->p_offset;; at += sizeof(Elf64_Dyn)) {
      const auto entry = ReadAt<Elf64_Dyn>(elf, at);
      if (!entry || entry->d_tag == DT_NULL) return false;
      if (entry->d_tag == DT_RUNPATH) return true;
    }
  }
  return false;
}

std::vector<ProbeRequest> LibraryProbes(const Host& host) {
  if (host.platform().os != Os::kLinux) return {};
  // An ordinary user's PATH often lacks /sbin.
  const bool on_path = !host.FindProgram("ldconfig").empty();
  return {{"ldconfig", {on_path ? "ldconfig" : "/sbin/ldconfig", "-p"}}};
}

Libraries::Libraries(const Host& host, const ProbeResults& probes)
    : host_(host) {
  std::vector<std::string> folders;
  switch (host.platform().os) {
    case Os::kLinux:
      if (const auto& cache = probes.Get("ldconfig"); cache.succeeded()) {
        system_ = ParseLoaderCache(cache.out);
      }
      torch_sees_system_ = !host.FindProgram("ldconfig").empty();
      break;
    case Os::kMacOs:
      folders = {"/usr/local/cuda/lib"};
      system_ = FilesIn(host, folders, "libcudnn");
      break;
    case Os::kWindows:
      folders = {host.Variable("CUDA_PATH").value_or("") + "/bin"};
      for (std::string& below : FilesIn(host, folders, "")) {
        folders.push_back(std::move(below));
      }
      system_ = FilesIn(host, folders, "cudnn");
      break;
  }
}

std::vector<std::string> Libraries::OnLibraryPath(std::string_view stem) const {
  return FilesIn(host_, host_.PathList("LD_LIBRARY_PATH"), stem);
}

std::vector<std::string> Libraries::InSystem(std::string_view stem) const {
  std::vector<std::string> files;
  for (const std::string& path : system_) {
    if (BaseName(path).starts_with(stem)) files.push_back(path);
  }
  return files;
}

std::optional<std::string> Libraries::CudnnField() const {
  std::vector<std::string> candidates;
  if (torch_sees_system_) {
    candidates =
        InSystem(host_.platform().os == Os::kWindows ? "cudnn" : "libcudnn");
  }
  if (candidates.empty()) {
    candidates = {host_.Variable("CUDNN_LIBRARY").value_or("")};
  }
  std::set<std::string> files;
  for (const std::string& candidate : candidates) {
    const std::optional<FileInfo> info = host_.Stat(candidate);
    if (info && !info->is_directory) files.insert(host_.RealPath(candidate));
  }
  if (files.empty()) return std::nullopt;
  return absl::StrCat(
      files.size() > 1 ? "Probably one of the following:\n" : "",
      absl::StrJoin(files, "\n"));
}

std::vector<CudnnInstall> Libraries::CudnnInstalls(
    const PythonLayout& python, const Packages& packages,
    const std::optional<TorchBuild>& torch, const std::string& loaded) const {
  std::vector<std::string> wheel_folders;
  if (torch) wheel_folders.push_back(torch->folder + "/lib");
  for (const std::string& folder : python.path) {
    wheel_folders.push_back(folder + "/nvidia/cudnn/lib");
  }
  std::vector<std::string> environment;
  if (host_.Exists(python.prefix + "/conda-meta")) {
    environment.push_back(python.prefix + "/lib");
  }
  std::vector<std::pair<const char*, std::vector<std::string>>> places = {
      {"wheel", FilesIn(host_, wheel_folders, kCudnn)},
      {"environment", FilesIn(host_, environment, kCudnn)},
      {"LD_LIBRARY_PATH", OnLibraryPath(kCudnn)},
      {"system", InSystem(kCudnn)},
      {"elsewhere", {loaded}}};
  // torch loads this small library first, and it names the CUDA libraries.
  if (torch && HasRunPath(host_.ReadBytes(torch->folder +
                                          "/lib/libtorch_global_deps.so"))) {
    std::rotate(places.begin(), places.begin() + 2, places.begin() + 3);
  }

  std::vector<CudnnInstall> installs;
  std::set<std::string> seen = {""};
  for (const auto& [origin, files] : places) {
    for (const std::string& file : files) {
      const std::string path = host_.RealPath(file);
      const std::string version =
          FirstMatch(path, R"(\.so\.([\d.]+)$)").value_or("");
      // The unversioned name is for the linker; the loader never asks for it.
      if (file.ends_with(".so") || !seen.insert(path).second) continue;
      CudnnInstall& install = installs.emplace_back();
      install.set_path(path);
      install.set_version(
          WheelVersion(host_, packages, path).value_or(version));
      install.set_origin(origin);
      install.set_loaded_by_torch(
          loaded.empty() ? installs.size() == 1 && torch && !torch->cuda.empty()
                         : path == host_.RealPath(loaded));
    }
  }
  return installs;
}

std::string Libraries::FirstDriver() const {
  for (const auto& files :
       {OnLibraryPath("libcuda.so.1"), InSystem("libcuda.so.1")}) {
    if (!files.empty()) return files[0];
  }
  return "";
}

std::optional<std::string> Libraries::StubDriver() const {
  // The driver is libcuda.so.1, but some libraries ask for libcuda.so.
  const std::vector<std::string> plain = OnLibraryPath("libcuda.so");
  for (const std::string& file :
       {FirstDriver(), plain.empty() ? "" : plain[0]}) {
    if (IsStub(host_, file)) return file;
  }
  return std::nullopt;
}

bool Libraries::UsesCompatDriver() const {
  return absl::StrContains(FirstDriver(), "/compat/");
}

}  // namespace kerf::envinfo
