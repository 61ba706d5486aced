#include "envinfo/torch_layout.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "envinfo/fields.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

constexpr char kUnknown[] = "Could not collect";
constexpr char kNoCuda[] = "No CUDA";
constexpr char kNoPackages[] = "No relevant packages";
constexpr std::string_view kAllocator = "caching_allocator_config";

// torch 2.15 added the ROCm SDK's version, and renamed the line that has HIP's.
enum class Layout : uint8_t { kAny, kBeforeRocmSdk, kWithRocmSdk };

struct Label {
  std::string_view text;
  std::string_view field;
  bool ends_paragraph = false;
  bool many_lines = false;
  Layout layout = Layout::kAny;
};

constexpr auto kLabels = std::to_array<Label>({
    {"PyTorch version", "torch_version"},
    {"Is debug build", "is_debug_build"},
    {"CUDA used to build PyTorch", "cuda_compiled_version"},
    {.text = "ROCM used to build PyTorch",
     .field = "hip_compiled_version",
     .ends_paragraph = true,
     .layout = Layout::kBeforeRocmSdk},
    {.text = "ROCm SDK used to build PyTorch",
     .field = "rocm_compiled_version",
     .layout = Layout::kWithRocmSdk},
    {.text = "HIP used to build PyTorch",
     .field = "hip_compiled_version",
     .ends_paragraph = true,
     .layout = Layout::kWithRocmSdk},
    {"OS", "os"},
    {"GCC version", "gcc_version"},
    {"Clang version", "clang_version"},
    {"CMake version", "cmake_version"},
    {.text = "Libc version", .field = "libc_version", .ends_paragraph = true},
    {"Python version", "python_version"},
    {"Python platform", "python_platform"},
    {"Is CUDA available", "is_cuda_available"},
    {"CUDA runtime version", "cuda_runtime_version"},
    {"CUDA_MODULE_LOADING set to", "cuda_module_loading"},
    {.text = "GPU models and configuration",
     .field = "nvidia_gpu_models",
     .many_lines = true},
    {"Nvidia driver version", "nvidia_driver_version"},
    {.text = "cuDNN version", .field = "cudnn_version", .many_lines = true},
    {.text = "Is XPU available",
     .field = "is_xpu_available",
     .many_lines = true},
    {"HIP runtime version", "hip_runtime_version"},
    {"MIOpen runtime version", "miopen_runtime_version"},
    {"Is XNNPACK available", "is_xnnpack_available"},
    {.text = "Caching allocator config",
     .field = kAllocator,
     .ends_paragraph = true},
    {.text = "CPU", .field = "cpu_info", .many_lines = true},
});

std::vector<std::string> AllocatorVariables() {
  std::vector<std::string> names;
  for (int i = 0; i < AllocatorConfig::descriptor()->field_count(); ++i) {
    names.emplace_back(AllocatorConfig::descriptor()->field(i)->name());
  }
  return names;
}

// As Python prints a dictionary.
std::string AllocatorText(const AllocatorConfig& config) {
  std::vector<std::string> items;
  for (const std::string& name : AllocatorVariables()) {
    if (const std::optional<std::string> value = GetField(config, name)) {
      items.push_back(absl::StrCat("'", name, "': '", *value, "'"));
    }
  }
  if (items.empty()) return "N/A";
  return absl::StrCat("{", absl::StrJoin(items, ", "), "}");
}

std::string ValueText(const Report& report, std::string_view field) {
  if (field == kAllocator) {
    return AllocatorText(report.caching_allocator_config());
  }
  const bool no_cuda = report.is_cuda_available() == "False" &&
                       !report.has_cuda_runtime_version() &&
                       !report.has_nvidia_gpu_models() &&
                       !report.has_nvidia_driver_version();
  if (no_cuda && (field == "cuda_runtime_version" || field == "cudnn_version" ||
                  field.starts_with("nvidia_"))) {
    return kNoCuda;
  }
  const std::optional<std::string> value = GetField(report, field);
  if (!value) {
    return no_cuda && field == "cuda_compiled_version" ? "None" : kUnknown;
  }
  if (field == "nvidia_gpu_models" && absl::StrContains(*value, '\n')) {
    return absl::StrCat("\n", *value, "\n");
  }
  return *value;
}

std::string Tagged(std::string_view tool,
                   const std::optional<std::string>& rows) {
  const std::string tag = absl::StrCat("[", tool, "] ");
  const std::string text = !rows           ? kUnknown
                           : rows->empty() ? kNoPackages
                                           : *rows;
  return absl::StrCat(tag, absl::StrReplaceAll(text, {{"\n", "\n" + tag}}),
                      "\n");
}

// Without what terminals, logs, mail, Markdown and web pages do to a line.
std::string Unquoted(std::string_view line) {
  static const LazyRE2 kColor = {R"(\x1B\[[\d;]*m)"};
  static const LazyRE2 kDecoration = {
      R"(^([\s>]|```\w*|<\w+>|\d{4}-\d\d-\d\dT[\d:.]+Z)+)"
      R"(|(\s|```|</\w+>|<br ?/?>)+$)"};
  static const LazyRE2 kEscape = {R"(\\([\[\]_*|]))"};
  std::string bare = absl::StrReplaceAll(
      line, {{"\u00A0", " "}, {"\u2018", "'"}, {"\u2019", "'"}});
  RE2::GlobalReplace(&bare, *kColor, "");
  RE2::GlobalReplace(&bare, *kDecoration, "");
  // A backslash in a Windows path escapes nothing.
  if (!absl::StrContains(bare, ":\\")) {
    RE2::GlobalReplace(&bare, *kEscape, R"(\1)");
  }
  return bare;
}

// Each field's lines, as they were pasted.
using Blocks = std::map<std::string_view, std::vector<std::string>>;

// Sorts a message's lines into fields. A line with no label belongs to the
// field before it if more of the report follows; else it may be prose.
class BlockReader {
 public:
  absl::Status Read(const std::string& line) {
    static const LazyRE2 kPackage = {R"(\[(pip3?|conda)\] *(.*))"};
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    const std::string_view key = absl::StripAsciiWhitespace(parts.first);
    const auto label = std::ranges::find(kLabels, key, &Label::text);
    std::string tool;
    std::string row;
    if (RE2::FullMatch(line, *kPackage, &tool, &row)) {
      Open(&blocks_[tool == "conda" ? "conda_packages" : "pip_packages"], row);
      if (tool != "conda") blocks_["pip_version"] = {tool};
    } else if (label != kLabels.end() && absl::StrContains(line, ':')) {
      KERF_RETURN_IF_ERROR(
          OpenLabel(*label, absl::StripAsciiWhitespace(parts.second)));
    } else if (line == "CPU Info") {  // vLLM's heading.
      KERF_RETURN_IF_ERROR(OpenLabel(kLabels.back(), ""));
    } else if (key == "Versions of relevant libraries") {
      Close(/*more_follows=*/true);
    } else if (!line.starts_with("===")) {
      has_system_heading_ |= line == "System Info";
      loose_.push_back(line);
      return absl::OkStatus();
    }
    width_ = line.size();
    return absl::OkStatus();
  }

  Blocks Finish() && {
    Close(/*more_follows=*/false);
    blocks_.merge(system_);
    return std::move(blocks_);
  }

 private:
  absl::Status OpenLabel(const Label& label, std::string_view value) {
    if (&label == &kLabels.front()) {
      if (absl::StrContains(value, "Is debug build")) {
        return absl::InvalidArgumentError(
            "has lost its line ends; paste the report again, in a code block");
      }
      if (blocks_.contains("is_debug_build") && blocks_.contains(label.field)) {
        return absl::InvalidArgumentError(
            "holds more than one report; put each in a file of its own");
      }
      // Whatever came before was prose, but vLLM puts the system first.
      Close(/*more_follows=*/false);
      if (has_system_heading_) system_ = std::move(blocks_);
      blocks_.clear();
    }
    // Prose after the report may use a label too, so the first use counts.
    if (blocks_.contains(label.field)) {
      Close(/*more_follows=*/false);
    } else {
      Open(&blocks_[label.field], value);
      many_lines_ = label.many_lines;
    }
    return absl::OkStatus();
  }

  void Open(std::vector<std::string>* block, std::string_view first_line) {
    Close(/*more_follows=*/true);
    open_ = block;
    open_->emplace_back(first_line);
    many_lines_ = false;
  }

  // Gives the open field the loose lines that are its own.
  void Close(bool more_follows) {
    constexpr size_t kNarrowestWrap = 60;
    for (const std::string& line : std::exchange(loose_, {})) {
      if (open_ == nullptr) break;
      if (!many_lines_) {
        // A line was wrapped if the next one's first word would not have
        // fitted.
        const size_t word = std::min(line.find(' '), line.size());
        if (!more_follows || word == 0 || width_ + word < kNarrowestWrap ||
            absl::StrContains(line, ": ")) {
          break;
        }
        absl::StrAppend(&open_->back(), " ", line);
        width_ = line.size();
      } else if (!line.empty()) {
        open_->push_back(line);
      } else if (!more_follows) {
        break;
      }
    }
    open_ = nullptr;
  }

  Blocks blocks_;
  Blocks system_;
  bool has_system_heading_ = false;
  std::vector<std::string>* open_ = nullptr;
  bool many_lines_ = false;
  size_t width_ = 0;  // Of the open field's last line.
  std::vector<std::string> loose_;
};

// Early versions of torch printed "Yes" and "No".
std::string_view Modernised(std::string_view field, std::string_view value) {
  if (value == kNoPackages) return "";
  if (!field.starts_with("is_")) return value;
  return value == "Yes" ? "True" : value == "No" ? "False" : value;
}

}  // namespace

std::string ToTorchLayout(const Report& report) {
  const Layout layout =
      report.has_rocm_compiled_version() &&
              Release(report.torch_version()) >= std::vector{2, 15}
          ? Layout::kWithRocmSdk
          : Layout::kBeforeRocmSdk;
  std::string text;
  for (const Label& label : kLabels) {
    if (label.layout != Layout::kAny && label.layout != layout) continue;
    absl::StrAppend(&text, label.text, label.field == "cpu_info" ? ":\n" : ": ",
                    ValueText(report, label.field),
                    label.ends_paragraph ? "\n\n" : "\n");
  }
  return absl::StrCat(
      text, "\nVersions of relevant libraries:\n",
      Tagged(report.has_pip_version() ? report.pip_version() : "pip3",
             GetField(report, "pip_packages")),
      Tagged("conda", GetField(report, "conda_packages")));
}

absl::StatusOr<Report> ParseTorchLayout(std::string_view text) {
  BlockReader reader;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    KERF_RETURN_IF_ERROR(reader.Read(Unquoted(line)));
  }
  const Blocks blocks = std::move(reader).Finish();
  if (!blocks.contains("torch_version")) {
    return absl::InvalidArgumentError(
        "is not an environment report, since it has no \"PyTorch version:\" "
        "line; give the output of kerf envinfo or of torch.utils.collect_env");
  }
  Report report;
  for (const auto& [field, lines] : blocks) {
    const std::string value(
        absl::StripAsciiWhitespace(absl::StrJoin(lines, "\n")));
    if (field == kAllocator) {
      for (const std::string& name : AllocatorVariables()) {
        SetField(*report.mutable_caching_allocator_config(), name,
                 FirstMatch(value, absl::StrCat("'", name, "': '([^']*)'")));
      }
    } else if (value != kUnknown && value != kNoCuda && value != "None") {
      SetField(report, field, std::string(Modernised(field, value)));
    }
  }
  return report;
}

}  // namespace kerf::envinfo
