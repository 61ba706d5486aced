#include "partition/cost/figures.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "accel/profiles/profile.pb.h"
#include "base/suggest.h"
#include "partition/cost/work.h"

namespace kerf::partition {
namespace {

using accel::DeviceFigures;

constexpr std::string_view kHostName = "host";
constexpr std::string_view kFromFlag = "--figure";
constexpr double kLargest = 1e30;
constexpr double kNotOnHost = -1;

struct Field {
  std::string_view name;
  bool (DeviceFigures::*has)() const;
  const accel::Figure& (DeviceFigures::*get)() const;
  accel::Figure* (DeviceFigures::*change)();
  double least;
  double host;    // A few cores of a laptop.
  double device;  // A modest card on PCI Express.

  bool Allows(double value) const {
    return value >= least && value <= kLargest;
  }
  std::string Rule() const {
    return absl::StrCat(name, " must be a number from ", least, " to ",
                        kLargest);
  }
};

#define KERF_FIELD(name)                                   \
  #name, &DeviceFigures::has_##name, &DeviceFigures::name, \
      &DeviceFigures::mutable_##name
constexpr Field kFields[] = {
    {KERF_FIELD(peak_ops_per_second), 1, 1e11, 5e12},
    {KERF_FIELD(memory_bytes_per_second), 1, 2e10, 2e11},
    {KERF_FIELD(link_bytes_per_second), 1, kNotOnHost, 1.2e10},
    {KERF_FIELD(launch_us), 0, kNotOnHost, 20},
    {KERF_FIELD(node_overhead_us), 0, 1, 3},
};
#undef KERF_FIELD

void Complete(bool is_host, std::string_view owner,
              std::span<const FigureOverride> overrides,
              DeviceFigures& figures) {
  for (const Field& field : kFields) {
    if (is_host && field.host == kNotOnHost) continue;
    const bool stated = (figures.*field.has)();
    accel::Figure& figure = *(figures.*field.change)();
    if (!stated || !field.Allows(figure.value())) {
      figure.set_value(is_host ? field.host : field.device);
      figure.clear_source();
      figure.set_estimate(true);
    }
    for (const FigureOverride& given : overrides) {
      const bool applies =
          given.owner.empty() ? !is_host : given.owner == owner;
      if (!applies || given.name != field.name) continue;
      figure.set_value(given.value);
      figure.set_source(kFromFlag);
      figure.set_estimate(false);
    }
  }
}

absl::Status ParseOne(std::string_view text, FigureOverride& result) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    return absl::InvalidArgumentError(
        "expected NAME=VALUE, such as launch_us=50 or "
        "host.peak_ops_per_second=2e11");
  }
  std::string_view name = absl::StripAsciiWhitespace(text.substr(0, equals));
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    result.owner = name.substr(0, dot);
    name.remove_prefix(dot + 1);
  }
  result.name = name;
  std::ranges::replace(result.name, '-', '_');

  std::vector<std::string> names;
  for (const Field& field : kFields) {
    if (result.owner == kHostName && field.host == kNotOnHost) continue;
    names.emplace_back(field.name);
    if (field.name != result.name) continue;
    if (absl::SimpleAtod(text.substr(equals + 1), &result.value) &&
        field.Allows(result.value)) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(field.Rule());
  }
  return absl::InvalidArgumentError(absl::StrCat("'", name, "' is none of ",
                                                 absl::StrJoin(names, ", "),
                                                 DidYouMean(name, names)));
}

}  // namespace

absl::Status ParseFigureOverrides(std::string_view text,
                                  std::vector<FigureOverride>& overrides) {
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    FigureOverride given;
    if (absl::Status status = ParseOne(part, given); !status.ok())
      return status;
    overrides.push_back(std::move(given));
  }
  return absl::OkStatus();
}

DeviceFigures HostFigures(std::span<const FigureOverride> overrides) {
  DeviceFigures figures;
  figures.set_name(kHostName);
  Complete(/*is_host=*/true, kHostName, overrides, figures);
  return figures;
}

DeviceFigures DeviceFiguresOf(const accel::ProfileProto* profile,
                              std::span<const FigureOverride> overrides) {
  if (profile == nullptr) profile = &accel::ProfileProto::default_instance();
  DeviceFigures figures = profile->device();
  const std::string device =
      figures.name().empty() ? "a generic device" : figures.name();
  figures.set_name(profile->name().empty()
                       ? device
                       : absl::StrCat(profile->name(), " on ", device));
  Complete(/*is_host=*/false, profile->name(), overrides, figures);
  return figures;
}

std::vector<std::string> IgnoredFigures(const accel::ProfileProto& profile) {
  std::vector<std::string> warnings;
  for (const Field& field : kFields) {
    const double value = (profile.device().*field.get)().value();
    if (!(profile.device().*field.has)() || field.Allows(value)) continue;
    warnings.push_back(absl::StrCat("profile '", profile.name(),
                                    "': ", field.Rule(), ", so its value of ",
                                    value, " is not used"));
  }
  return warnings;
}

double Microseconds(const Work& work, const DeviceFigures& figures) {
  return work.kernels * figures.node_overhead_us().value() +
         1e6 * std::max(work.operations / figures.peak_ops_per_second().value(),
                        work.bytes / figures.memory_bytes_per_second().value());
}

std::string DescribeFigures(const DeviceFigures& figures) {
  std::vector<std::string> parts;
  for (const Field& field : kFields) {
    if (!(figures.*field.has)()) continue;
    const accel::Figure& figure = (figures.*field.get)();
    std::string_view note = figure.estimate() ? "estimate" : "profile";
    if (figure.source() == kFromFlag) note = "given";
    parts.push_back(
        absl::StrCat(field.name, "=", figure.value(), " (", note, ")"));
  }
  return absl::StrCat(figures.name(), ": ", absl::StrJoin(parts, ", "));
}

}  // namespace kerf::partition
