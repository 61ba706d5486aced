// Comparing two environment reports.

#ifndef KERF_ENVINFO_DIFF_H_
#define KERF_ENVINFO_DIFF_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "envinfo/report.pb.h"

namespace kerf::envinfo {

// Reads a report in any of its forms: JSON, textproto or torch's text. `text`
// is valid UTF-8. Errors start with `source`.
absl::StatusOr<Report> ParseReport(std::string_view text,
                                   std::string_view source);

// What differs, in the order of the report's fields, and package by package.
// Spacing and clock speeds are ignored, and two forms of one report do not
// differ. Variables and findings count only if both came from Kerf's JSON or
// textproto.
Diff Compare(const Report& a, const Report& b);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_DIFF_H_
