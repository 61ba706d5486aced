#include "tools/planning/compare.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/profiles/catalog.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/graph.h"
#include "partition/report.pb.h"
#include "tools/cli/style.h"
#include "tools/planning/comparison.pb.h"
#include "tools/planning/report.h"
#include "tools/planning/request.h"
#include "tools/planning/text_report.h"
#include "tools/render/phrases.h"

namespace kerf::tools {

absl::StatusOr<Comparison> Compare(const graph::Graph& graph,
                                   PlanRequest request,
                                   const ReportOptions& options) {
  if (request.max_partitions || request.min_offload ||
      !request.assume_fixed.empty()) {
    return absl::InvalidArgumentError(
        "--compare makes many plans, and gates and --assume_fixed are for one; "
        "use --backend without --compare");
  }
  std::vector<std::string> names = std::move(request.backends);
  if (names.empty()) {
    for (const accel::ShippedProfile& shipped : accel::ShippedProfiles()) {
      if (shipped.dialect == graph.dialect()) names.push_back(shipped.name);
    }
  }
  Comparison comparison;
  comparison.set_schema_version(1);
  for (const std::string& name : names) {
    request.backends = {name};
    KERF_ASSIGN_OR_RETURN(const partition::Report report,
                          MakeReport(graph, request, options));
    *comparison.mutable_model() = report.model();
    Comparison::Row& row = *comparison.add_backends();
    *row.mutable_backend() = report.backends(0);
    *row.mutable_summary() = report.summary();
    if (!report.causes().empty()) *row.mutable_main_cause() = report.causes(0);
    if (!report.fixes().empty() && Helps(report.fixes(0), report)) {
      *row.mutable_best_fix() = report.fixes(0);
    }
    if (report.has_latency()) *row.mutable_latency() = report.latency();
  }
  const auto rank = [](const Comparison::Row* row) {
    return std::tuple(-row->summary().offloaded_percent(),
                      row->summary().partitions());
  };
  auto& rows = *comparison.mutable_backends();
  std::stable_sort(
      rows.pointer_begin(), rows.pointer_end(),
      [&](const auto* a, const auto* b) { return rank(a) < rank(b); });
  return comparison;
}

std::string TextComparison(const Comparison& comparison,
                           const cli::Style& style) {
  constexpr size_t kName = 32;
  std::vector<std::vector<std::string>> cells = {
      {"back end", "partitions", "offloaded", "crossing cuts", "caveats",
       "main cause", "best fix (partitions after)"}};
  for (const Comparison::Row& row : comparison.backends()) {
    const partition::Summary& summary = row.summary();
    cells.push_back(
        {Printable(row.backend().name(), kName),
         WithCommas(summary.partitions()),
         render::PercentText(summary.offloaded_percent()),
         render::BytesText(summary.cut_bytes()),
         WithCommas(summary.nodes_with_caveats()),
         Printable(row.main_cause().cause(), kName),
         row.has_best_fix()
             ? absl::StrCat(render::CauseWord(row.best_fix().cause()), " (",
                            row.best_fix().partitions_after(), ")")
             : ""});
  }
  return absl::StrCat(style.Bold(Printable(comparison.model().file())),
                      " on each back end\n", cli::Table(cells, "lrrrr"));
}

}  // namespace kerf::tools
