#include "envinfo/packages.h"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/host/host.h"
#include "base/host/key_values.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

// collect_env keeps a line that has one of these words anywhere in it.
constexpr char kWordsForBoth[] =
    "torch numpy triton optree "
    "cuda-cudart cuda-cupti cuda-libraries cuda-opencl cuda-nvrtc cuda-runtime "
    "cublas cudnn cufft curand cusolver cusparse nccl nvjitlink nvtx "
    "dpcpp-cpp-rt intel-cmplr-lib-rt intel-cmplr-lib-ur intel-cmplr-lic-rt "
    "intel-opencl-rt intel-sycl-rt intel-openmp intel-pti mkl tbb impi-rt "
    "impi-devel oneccl umf tcmlib";
constexpr char kWordsForPip[] = "mypy flake8 onnx";
constexpr char kWordsForConda[] = "cudatoolkit soumith magma";

bool HasAnyWord(std::string_view line, std::string_view words) {
  for (const std::string_view word : absl::StrSplit(words, ' ')) {
    if (absl::StrContains(line, word)) return true;
  }
  return false;
}

// The headers, without the description that follows them.
KeyValues ReadMetadata(const Host& host, const std::string& folder,
                       size_t max_bytes) {
  std::string text;
  // An egg-info may itself be the file.
  for (const char* name :
       {"/METADATA", "/PKG-INFO", "/EGG-INFO/PKG-INFO", ""}) {
    text = host.ReadText(folder + name, max_bytes);
    if (!text.empty()) break;
  }
  return KeyValues(text.substr(0, text.find("\n\n")));
}

Package ReadPackage(const Host& host, const std::string& folder) {
  constexpr size_t kEnoughForNameAndVersion = 4096;
  const KeyValues metadata =
      ReadMetadata(host, folder, kEnoughForNameAndVersion);
  Package package = {.name = metadata.Get("Name"),
                     .version = metadata.Get("Version"),
                     .metadata_folder = folder};
  // With its metadata lost, the folder's name still says what it is.
  const std::string base = BaseName(folder);
  const std::pair<std::string, std::string> named =
      absl::StrSplit(base.substr(0, base.rfind('.')), '-');
  if (package.name.empty()) {
    package.name = absl::StrReplaceAll(named.first, {{"_", "-"}});
  }
  if (package.version.empty()) package.version = named.second;
  return package;
}

}  // namespace

std::string CanonicalName(std::string_view name) {
  std::string canonical;
  for (const char c : name) {
    if (c != '-' && c != '_' && c != '.') {
      canonical += absl::ascii_tolower(c);
    } else if (!canonical.ends_with('-')) {
      canonical += '-';
    }
  }
  return canonical;
}

Packages ListPackages(const Host& host, std::span<const std::string> path) {
  Packages packages;
  const auto add = [&](const std::string& folder) {
    Package package = ReadPackage(host, folder);
    if (package.version.empty()) return;
    packages.try_emplace(CanonicalName(package.name), std::move(package));
  };
  for (const std::string& folder : path) {
    if (folder.ends_with(".egg")) add(folder);
    for (const std::string& name : host.List(folder)) {
      // A tilde marks what an interrupted pip was removing.
      if (name.starts_with('~')) continue;
      if (name.ends_with(".dist-info") || name.ends_with(".egg-info")) {
        add(absl::StrCat(folder, "/", name));
      }
    }
  }
  return packages;
}

std::string RequirementOn(const Host& host, const Package& package,
                          std::string_view dependency) {
  static const LazyRE2 kRequirement = {R"(([\w.-]+) *\(?([^;()]*)\)?)"};
  const KeyValues metadata =
      ReadMetadata(host, package.metadata_folder, Host::kSmallFile);
  for (const auto& [key, value] : metadata.entries()) {
    std::string name;
    std::string specifier;
    if (key == "Requires-Dist" &&
        RE2::FullMatch(value, *kRequirement, &name, &specifier) &&
        CanonicalName(name) == dependency && !specifier.empty()) {
      return absl::StrReplaceAll(specifier, {{" ", ""}});
    }
  }
  return "";
}

std::string DirectUrl(const Host& host, const Package& package) {
  const std::string json =
      host.ReadValue(package.metadata_folder + "/direct_url.json");
  google::protobuf::Struct origin;
  if (json.empty() ||
      !google::protobuf::json::JsonStringToMessage(json, &origin).ok()) {
    return "";
  }
  return (*origin.mutable_fields())["url"].string_value();
}

bool IsRelevantToPip(std::string_view line) {
  return HasAnyWord(line, kWordsForBoth) || HasAnyWord(line, kWordsForPip);
}

bool IsRelevantToConda(std::string_view line) {
  return !line.starts_with('#') &&
         (HasAnyWord(line, kWordsForBoth) || HasAnyWord(line, kWordsForConda));
}

}  // namespace kerf::envinfo
