#include "envinfo/torch_build.h"

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/host/host.h"
#include "envinfo/packages.h"
#include "envinfo/strings.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

// The build writes its options into this file as literal conditions.
std::string ReadXnnpack(const Host& host, const std::string& folder) {
  const std::optional<std::string> option = FirstMatch(
      host.ReadValue(folder + "/share/cmake/Torch/TorchConfig.cmake"),
      R"(if\((\w*)\)\s*append_torchlib_if_found\(XNNPACK\))");
  if (!option) return "";
  return RE2::FullMatch(*option, "(?i)1|on|true|yes|y") ? "True" : "False";
}

// pip writes a folder as a file: URL, in which a space is "%20".
std::string PathOf(std::string_view url) {
  std::string_view rest = absl::StripPrefix(url, "file://");
  std::string path;
  while (!rest.empty()) {
    std::string byte;
    if (rest.size() >= 3 && rest[0] == '%' &&
        absl::HexStringToBytes(rest.substr(1, 2), &byte)) {
      path += byte;
      rest.remove_prefix(3);
    } else {
      path += rest[0];
      rest.remove_prefix(1);
    }
  }
  return path;
}

}  // namespace

TorchBuild ParseVersionFile(std::string_view source) {
  TorchBuild build;
  build.version = AssignedValue(source, "__version__");
  build.debug = AssignedValue(source, "debug");
  build.cuda = AssignedValue(source, "cuda");
  build.hip = AssignedValue(source, "hip");
  build.rocm = AssignedValue(source, "rocm");
  build.xpu = AssignedValue(source, "xpu");
  return build;
}

std::optional<TorchBuild> FindTorch(const Host& host,
                                    std::span<const std::string> path,
                                    const Packages& packages) {
  const auto installed = packages.find("torch");
  std::vector<std::string> roots(path.begin(), path.end());
  if (installed != packages.end()) {
    // An editable install is imported from its source folder.
    const std::string url = DirectUrl(host, installed->second);
    roots.emplace_back(PathOf(url));
  }
  for (const std::string& root : roots) {
    const std::string folder = root + "/torch";
    if (root.empty() || !host.Exists(folder + "/version.py")) continue;
    TorchBuild build = ParseVersionFile(host.ReadValue(folder + "/version.py"));
    if (build.version.empty()) break;
    build.folder = folder;
    build.xnnpack = ReadXnnpack(host, folder);
    return build;
  }
  if (installed == packages.end()) return std::nullopt;
  TorchBuild build;
  build.version = installed->second.version;
  std::string major;
  std::string minor;
  if (RE2::PartialMatch(build.version, R"(\+cu(\d+)(\d))", &major, &minor)) {
    build.cuda = absl::StrCat(major, ".", minor);
  }
  return build;
}

std::string FindArchitectures(std::string_view library) {
  static const LazyRE2 kList = {R"(sm_\d+[af]?( (sm|compute)_\d+[af]?)*)",
                                RE2::Latin1};
  constexpr size_t kLongest = 1024;
  std::string_view longest;
  for (size_t at = library.find("sm_", 1); at != library.npos;
       at = library.find("sm_", at + 1)) {
    if (library[at - 1] != '\0') continue;
    std::string_view text = library.substr(at, kLongest);
    text = text.substr(0, text.find('\0'));
    if (text.size() > longest.size() && RE2::FullMatch(text, *kList)) {
      longest = text;
    }
  }
  return std::string(longest);
}

bool HasCodeFor(std::string_view architectures, int capability) {
  static const LazyRE2 kTarget = {R"((sm|compute)_(\d+)([af]?))"};
  for (const std::string_view target : absl::StrSplit(architectures, ' ')) {
    std::string kind;
    int built = 0;
    std::string suffix;
    if (!RE2::FullMatch(target, *kTarget, &kind, &built, &suffix) ||
        built > capability) {
      continue;
    }
    // Machine code runs within its major version, and plain PTX on anything
    // newer. The suffix "a" ties either to one GPU, and "f" to one family.
    const bool same_family = built / 10 == capability / 10;
    if (suffix == "a" ? built == capability
                      : same_family || (kind == "compute" && suffix.empty())) {
      return true;
    }
  }
  return false;
}

}  // namespace kerf::envinfo
