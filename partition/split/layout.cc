#include "partition/split/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/output.h"
#include "base/proto_io.h"
#include "base/text_file.h"
#include "partition/split/manifest.pb.h"
#include "re2/re2.h"

namespace kerf::split {
namespace {

bool IsStageFile(std::string_view name) {
  static constexpr LazyRE2 kPattern = {R"(stage_\d+\.onnx(\.data)?)"};
  return RE2::FullMatch(name, *kPattern);
}

bool IsManifest(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const absl::StatusOr<std::string> text = ReadTextFile(path, INT32_MAX);
  Manifest manifest;
  return text.ok() && ParseJsonOrTextproto(*text, "", manifest).ok() &&
         manifest.stages_size() > 0 && IsStageFile(manifest.stages(0).file());
}

}  // namespace

std::string StageFileName(size_t index, size_t count) {
  const size_t digits = std::max<size_t>(3, absl::StrCat(count - 1).size());
  return absl::StrFormat("stage_%0*d.onnx", static_cast<int>(digits), index);
}

std::string DataFileName(std::string_view stage_file) {
  return absl::StrCat(stage_file, ".data");
}

OutputFolder::Layout StagesLayout() {
  return {std::string(kManifestFile), IsManifest, IsStageFile};
}

}  // namespace kerf::split
