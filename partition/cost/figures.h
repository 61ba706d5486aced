// How fast the host and each device are, and who says so.

#ifndef KERF_PARTITION_COST_FIGURES_H_
#define KERF_PARTITION_COST_FIGURES_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "accel/profiles/profile.pb.h"
#include "partition/cost/work.h"

namespace kerf::partition {

struct FigureOverride {
  std::string owner;  // "host", a back end's name, or empty for every device.
  std::string name;   // A field of DeviceFigures.
  double value = 0;
};

// Appends "[OWNER.]NAME=VALUE", or several with commas between.
absl::Status ParseFigureOverrides(std::string_view text,
                                  std::vector<FigureOverride>& overrides);

// These have every figure that applies: from the last override that names it,
// else from the profile, which may be null, else a generic estimate.
accel::DeviceFigures HostFigures(std::span<const FigureOverride> overrides);
accel::DeviceFigures DeviceFiguresOf(const accel::ProfileProto* profile,
                                     std::span<const FigureOverride> overrides);

// A warning for each figure of `profile` that is out of range, and so ignored.
// The profile loader refuses impossible values, but its range is wider than
// this one, and a stored profile that it accepts must keep loading.
std::vector<std::string> IgnoredFigures(const accel::ProfileProto& profile);

// The overhead, and the longer of the times to compute and to reach memory.
double Microseconds(const Work& work, const accel::DeviceFigures& figures);

// "NAME: launch_us=20 (estimate), ...", as --figure would take them.
std::string DescribeFigures(const accel::DeviceFigures& figures);

}  // namespace kerf::partition

#endif  // KERF_PARTITION_COST_FIGURES_H_
