#include "envinfo/text_report.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/style.h"
#include "base/text.h"
#include "envinfo/report.pb.h"
#include "envinfo/torch_layout.h"

namespace kerf::envinfo {
namespace {

using Lines = std::vector<std::string>;

// Printable, but for line ends and tabs, which torch's values have.
std::string PrintableBlock(std::string_view text) {
  std::string block;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\n\t"), text.size());
    absl::StrAppend(&block, Printable(text.substr(0, end)),
                    text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return block;
}

template <typename NamedValues>
Lines Pairs(const NamedValues& pairs, std::string_view separator) {
  Lines lines;
  for (const Named& pair : pairs) {
    lines.push_back(absl::StrCat(pair.name(), separator, pair.value()));
  }
  return lines;
}

Lines CudnnLines(const Report& report) {
  Lines lines;
  for (const CudnnInstall& install : report.cudnn_installs()) {
    lines.push_back(absl::StrCat(
        install.path(), " (", install.origin(), ", version ", install.version(),
        install.loaded_by_torch() ? ", loaded by torch)" : ")"));
  }
  return lines;
}

// A missing program is normal, and its field already says so.
Lines TroubledProbes(const Report& report) {
  Lines lines;
  for (const Probe& probe : report.probes()) {
    if (probe.state() != probe.OK && probe.state() != probe.MISSING) {
      lines.push_back(absl::StrCat(probe.name(), " ", probe.detail()));
    }
  }
  return lines;
}

std::string FindingsText(const Report& report, const Style& style) {
  if (report.findings().empty()) {
    return absl::StrCat("\n", style.Bold("Findings:"), " ", style.Green("none"),
                        "\n");
  }
  std::string text = absl::StrCat("\n", style.Bold("Findings:"), "\n");
  for (const Finding& finding : report.findings()) {
    absl::StrAppend(&text, "* ", style.Red(Printable(finding.summary())), " [",
                    finding.id(), "]\n");
    for (const std::string& line : finding.evidence()) {
      absl::StrAppend(&text, "    ", Printable(line), "\n");
    }
    absl::StrAppend(&text, "    Remedy: ", Printable(finding.remedy()), "\n");
  }
  return text;
}

std::string Side(std::string_view sign, std::string_view value) {
  const std::string start = absl::StrCat("  ", sign, " ");
  return absl::StrCat(start, absl::StrReplaceAll(PrintableBlock(value),
                                                 {{"\n", "\n" + start}}));
}

}  // namespace

std::string ToText(const Report& report, const Style& style) {
  std::string text = PrintableBlock(ToTorchLayout(report));
  const auto add = [&](std::string_view title, const Lines& lines) {
    if (lines.empty()) return;
    absl::StrAppend(&text, "\n", style.Bold(title), "\n");
    for (const std::string& line : lines) {
      absl::StrAppend(&text, "  ", Printable(line), "\n");
    }
  };
  if (report.has_python_executable()) {
    add("Python executable:", {report.python_executable()});
  }
  add("Packages of its conda environment, which is not active:",
      absl::StrSplit(report.inactive_conda_packages(), '\n',
                     absl::SkipEmpty()));
  add("Packages not from an index:", Pairs(report.package_sources(), " @ "));
  add("Variables:", Pairs(report.variables(), "="));
  add("cuDNN installs:", CudnnLines(report));
  add("Other GPUs:", Pairs(report.other_gpus(), " "));
  add("Probes that went wrong:", TroubledProbes(report));
  if (!report.inferred_fields().empty()) {
    add("Inferred without torch's word (--deep asks it):",
        {absl::StrJoin(report.inferred_fields(), ", ")});
  }
  return text + FindingsText(report, style);
}

std::string ToText(const Diff& diff, std::string_view name_a,
                   std::string_view name_b, const Style& style) {
  if (diff.differences().empty()) return "No differences.\n";
  std::string text =
      absl::StrCat(style.Red("- " + Printable(name_a)), "\n",
                   style.Green("+ " + Printable(name_b)), "\n\n");
  for (const Difference& difference : diff.differences()) {
    absl::StrAppend(
        &text, style.Bold(difference.field()),
        difference.item().empty() ? "" : ": ", Printable(difference.item()),
        "\n",
        style.Red(Side("-", difference.has_a() ? difference.a() : "(none)")),
        "\n",
        style.Green(Side("+", difference.has_b() ? difference.b() : "(none)")),
        "\n");
  }
  return absl::StrCat(text, "\n",
                      Counted(diff.differences_size(), "difference"), ".\n");
}

}  // namespace kerf::envinfo
