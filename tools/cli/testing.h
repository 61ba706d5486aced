// Text in, report out, for tests.

#ifndef KERF_TOOLS_CLI_TESTING_H_
#define KERF_TOOLS_CLI_TESTING_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "partition/report.pb.h"

namespace kerf::cli {

// What `kerf partition` reports for a graph in the text form.
absl::StatusOr<partition::Report> ReportFor(
    std::string_view text, const std::vector<std::string>& flags);

// "device{a b} device{d} host{c:operator}", or the error.
std::string Outline(const absl::StatusOr<partition::Report>& report);

// Writes a profile with these rules, and returns its path.
std::string ProfileFile(std::string_view name, std::string_view rules);

}  // namespace kerf::cli

#endif  // KERF_TOOLS_CLI_TESTING_H_
