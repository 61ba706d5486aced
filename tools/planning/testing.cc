#include "tools/planning/testing.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "base/testing.h"
#include "graph/graph.h"
#include "graph/overrides.h"
#include "graph/text_form.h"
#include "partition/report.pb.h"
#include "tools/cli/flags.h"
#include "tools/planning/binding.h"
#include "tools/planning/report.h"
#include "tools/planning/request.h"

namespace kerf::tools {

absl::StatusOr<partition::Report> ReportFor(
    std::string_view text, const std::vector<std::string>& flags) {
  PlanRequest request = {.model_path = "folder/m.txt"};
  cli::Flags parser;
  AddPlanFlags(parser, &request);
  KERF_RETURN_IF_ERROR(parser.Parse(flags).status());
  const auto load = [&](const graph::Overrides& overrides) {
    return graph::ParseText(text, overrides);
  };
  KERF_ASSIGN_OR_RETURN(const graph::Graph graph, load(request.overrides));
  Binding binding(graph, request.overrides, load);
  return MakeReport(graph, request, {.binding = &binding});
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

}  // namespace kerf::tools
