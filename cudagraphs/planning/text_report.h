#ifndef KERF_CUDAGRAPHS_PLANNING_TEXT_REPORT_H_
#define KERF_CUDAGRAPHS_PLANNING_TEXT_REPORT_H_

#include <string>

#include "base/style.h"
#include "cudagraphs/capture_plan.pb.h"

namespace kerf::cudagraphs {

// The plan for a terminal. Breaks with one cause are one entry, and long lists
// are cut short unless `verbose`.
std::string CaptureReport(const CapturePlan& plan, bool verbose,
                          const Style& style);

}  // namespace kerf::cudagraphs

#endif  // KERF_CUDAGRAPHS_PLANNING_TEXT_REPORT_H_
