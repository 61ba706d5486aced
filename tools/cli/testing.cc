#include "tools/cli/testing.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "base/testing.h"
#include "graph/model.h"
#include "partition/explain/explain.h"
#include "partition/report.pb.h"
#include "tools/cli/flags.h"
#include "tools/cli/plan_flags.h"

namespace kerf::cli {

absl::StatusOr<partition::Report> ReportFor(
    std::string_view text, const std::vector<std::string>& flags) {
  PlanFlags plan;
  Flags parser;
  plan.AddTo(parser);
  KERF_RETURN_IF_ERROR(parser.Parse(flags).status());
  KERF_ASSIGN_OR_RETURN(
      const graph::Model model,
      graph::Model::FromBytes(text, plan.sizes, "folder/m.txt"));
  KERF_ASSIGN_OR_RETURN(const auto targets, plan.Load(model));
  KERF_ASSIGN_OR_RETURN(const auto answer,
                        Explain(model, targets, plan.options));
  return answer.report;
}

std::string Outline(const absl::StatusOr<partition::Report>& report) {
  if (!report.ok()) return std::string(report.status().message());
  std::vector<std::string> parts, host;
  for (const partition::PartitionInfo& part : report->partitions()) {
    parts.push_back(absl::StrCat(part.backend(), "{",
                                 absl::StrJoin(part.nodes(), " "), "}"));
  }
  for (const partition::Fallback& fallback : report->fallbacks()) {
    host.push_back(absl::StrCat(fallback.node(), ":", fallback.reason()));
  }
  if (!host.empty())
    parts.push_back(absl::StrCat("host{", absl::StrJoin(host, " "), "}"));
  return absl::StrJoin(parts, " ");
}

std::string ProfileFile(std::string_view name, std::string_view rules) {
  return WriteTestFile(absl::StrCat(name, ".textproto"),
                       absl::StrCat("name: '", name, "'\n", rules));
}

}  // namespace kerf::cli
