#include "partition/split/plan_file.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/proto_io.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "graph/overrides.h"
#include "partition/report.pb.h"
#include "re2/re2.h"

namespace kerf::split {
namespace {

constexpr int64_t kSchemaVersion = 1;
constexpr int64_t kMaxPlanBytes = INT32_MAX;
constexpr std::string_view kHowToMake =
    "a plan is what kerf partition prints with --format=json or textproto";

// For text that does not parse, as a newer plan with new fields would not.
int64_t StatedVersion(std::string_view text) {
  int64_t version = 0;
  RE2::PartialMatch(text, R"(schema_version"?\s*:\s*(\d+))", &version);
  return version;
}

}  // namespace

absl::StatusOr<partition::Report> ReadPlan(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const std::string text,
                        ReadTextFile(path, kMaxPlanBytes));
  partition::Report plan;
  const absl::Status parsed = ParseJsonOrTextproto(text, path, plan);
  const int64_t version =
      parsed.ok() ? plan.schema_version() : StatedVersion(text);
  if (version > kSchemaVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " has schema_version ", version, ", and this Kerf reads up to ",
        kSchemaVersion, "; upgrade Kerf, or make the plan again"));
  }
  if (!parsed.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(parsed.message(), " (", kHowToMake, ")"));
  }
  if (plan.ByteSizeLong() == 0 && text.find("partitions") == text.npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is empty; ", kHowToMake));
  }
  return plan;
}

absl::Status AddSizes(const partition::Report& plan, graph::Overrides& sizes) {
  graph::Overrides planned;
  const auto located = [&](std::string_view entry, const absl::Status& status) {
    if (status.ok()) return status;
    return absl::InvalidArgumentError(
        absl::StrCat("'", entry, "': ", status.message()));
  };
  for (const std::string& dim : plan.dims()) {
    KERF_RETURN_IF_ERROR(located(dim, planned.AddDims(dim)));
  }
  for (const std::string& shape : plan.shapes()) {
    KERF_RETURN_IF_ERROR(located(shape, planned.AddType(shape)));
  }
  sizes.dims.merge(planned.dims);
  sizes.types.merge(planned.types);
  return absl::OkStatus();
}

}  // namespace kerf::split
