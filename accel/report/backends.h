// The part of the report that is about back-end profiles.

#ifndef KERF_ACCEL_REPORT_BACKENDS_H_
#define KERF_ACCEL_REPORT_BACKENDS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/profiles/profile.h"
#include "accel/report/report.pb.h"

namespace kerf::devices {

// The profiles of those names or files; every shipped one if there are none.
absl::StatusOr<std::vector<accel::Profile>> LoadBackends(
    std::vector<std::string> names_or_files);

void AddBackends(std::span<const accel::Profile> profiles, Report& report);

// Adds what each profile says of `op`, and an unsupported entry for each that
// says nothing although another of its dialect does. NotFound, with a
// suggestion, if no profile at all knows the name.
absl::Status AddOperator(std::span<const accel::Profile> profiles,
                         std::string_view op, Report& report);

// Adds every operator that the profiles take.
void AddAllOperators(std::span<const accel::Profile> profiles, Report& report);

}  // namespace kerf::devices

#endif  // KERF_ACCEL_REPORT_BACKENDS_H_
