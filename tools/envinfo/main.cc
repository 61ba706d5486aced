// kerf envinfo: the environment report, and the difference between two.

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "base/host/host.h"
#include "base/status_macros.h"
#include "base/style.h"
#include "base/text_file.h"
#include "envinfo/collect.h"
#include "envinfo/diff.h"
#include "envinfo/redact.h"
#include "envinfo/report.pb.h"
#include "envinfo/text_report.h"
#include "tools/cli/flags.h"
#include "tools/cli/tool.h"

namespace kerf::environment {
namespace {

constexpr absl::Duration kDeepTimeout = absl::Seconds(60);

absl::Status ParseSeconds(std::string_view text, absl::Duration& duration) {
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds) || !std::isfinite(seconds) ||
      seconds <= 0) {
    return absl::InvalidArgumentError("expected a number of seconds above 0");
  }
  duration = absl::Seconds(seconds);
  return absl::OkStatus();
}

absl::StatusOr<envinfo::Report> ReadReport(const std::string& path) {
  constexpr int64_t kLargest = int64_t{16} << 20;
  KERF_ASSIGN_OR_RETURN(
      const std::string text,
      ReadTextFile(path == "-" ? "/dev/stdin" : path, kLargest));
  KERF_ASSIGN_OR_RETURN(envinfo::Report report,
                        envinfo::ParseReport(text, path));
  // Before comparing, since torch prints the home folder in full.
  envinfo::Redactor(RealHost()).Clean(report);
  return report;
}

absl::Status PrintDiff(const cli::Tool& tool,
                       const std::vector<std::string>& paths) {
  if (paths.size() != 2) {
    return absl::InvalidArgumentError("--diff takes two reports: --diff A B");
  }
  KERF_ASSIGN_OR_RETURN(const envinfo::Report a, ReadReport(paths[0]));
  KERF_ASSIGN_OR_RETURN(const envinfo::Report b, ReadReport(paths[1]));
  const envinfo::Diff diff = envinfo::Compare(a, b);
  return tool.Print(diff, [&](const Style& style) {
    return ToText(diff, paths[0], paths[1], style);
  });
}

absl::Status PrintReport(const cli::Tool& tool, const envinfo::Options& options,
                         const std::vector<std::string>& arguments) {
  if (!arguments.empty()) {
    return absl::InvalidArgumentError(
        "unexpected argument '" + arguments[0] +
        "'; name a Python with --python, or compare reports with --diff A B");
  }
  KERF_ASSIGN_OR_RETURN(const envinfo::Report report,
                        envinfo::Collect(options));
  return tool.Print(report,
                    [&](const Style& style) { return ToText(report, style); });
}

int Main(int argc, char** argv) {
  cli::Tool tool({.name = "envinfo",
                  .summary =
                      "Reports this machine's PyTorch environment, and what is "
                      "wrong with it.",
                  .arguments = "[--diff A B]",
                  .max_arguments = 2,
                  .examples = {"", "--python=.venv --deep --format=json",
                               "--diff works.json pasted_from_a_bug.txt"},
                  .extra_formats = {}});
  envinfo::Options options;
  bool diff = false;
  cli::Flags& flags = tool.flags();
  flags.AddString("python=PATH",
                  "an interpreter or environment folder (the active one)",
                  &options.python);
  flags.AddBool("deep", "also import torch, in a child process", &options.deep);
  flags.Add("timeout=SECONDS", "for all probes together (10; 60 with --deep)",
            [&](std::string_view text) {
              return ParseSeconds(text, options.timeout);
            });
  flags.AddBool("diff", "compare two reports, each JSON or collect_env's text",
                &diff);
  return tool.Main(
      argc, argv, [&](const auto& arguments) -> absl::StatusOr<cli::Exit> {
        if (options.deep && !flags.WasGiven("timeout")) {
          options.timeout = kDeepTimeout;
        }
        KERF_RETURN_IF_ERROR(diff ? PrintDiff(tool, arguments)
                                  : PrintReport(tool, options, arguments));
        return cli::Exit::kDone;
      });
}

}  // namespace
}  // namespace kerf::environment

int main(int argc, char** argv) { return kerf::environment::Main(argc, argv); }
