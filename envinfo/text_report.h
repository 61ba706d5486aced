// The output of `kerf envinfo`, for people. It is safe for a terminal.

#ifndef KERF_ENVINFO_TEXT_REPORT_H_
#define KERF_ENVINFO_TEXT_REPORT_H_

#include <string>
#include <string_view>

#include "base/style.h"
#include "envinfo/report.pb.h"

namespace kerf::envinfo {

// torch's layout, then Kerf's own sections, with the findings last so that they
// stay on the screen.
std::string ToText(const Report& report, const Style& style);

std::string ToText(const Diff& diff, std::string_view name_a,
                   std::string_view name_b, const Style& style);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_TEXT_REPORT_H_
