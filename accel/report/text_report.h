// The report of `kerf accel`, for people.

#ifndef KERF_ACCEL_REPORT_TEXT_REPORT_H_
#define KERF_ACCEL_REPORT_TEXT_REPORT_H_

#include <string>

#include "accel/report/report.pb.h"
#include "base/style.h"

namespace kerf::devices {

// A section for each part of `report` that is not empty.
std::string ToText(const Report& report, const Style& style);

}  // namespace kerf::devices

#endif  // KERF_ACCEL_REPORT_TEXT_REPORT_H_
