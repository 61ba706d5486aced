// Reads a plan that `kerf partition` printed, or that a person wrote.

#ifndef KERF_PARTITION_SPLIT_PLAN_FILE_H_
#define KERF_PARTITION_SPLIT_PLAN_FILE_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/overrides.h"
#include "partition/report.pb.h"

namespace kerf::split {

// JSON or textproto. Errors name `path`.
absl::StatusOr<partition::Report> ReadPlan(const std::string& path);

// Adds the plan's dims and shapes to `sizes`, where those already there win.
absl::Status AddSizes(const partition::Report& plan, graph::Overrides& sizes);

}  // namespace kerf::split

#endif  // KERF_PARTITION_SPLIT_PLAN_FILE_H_
