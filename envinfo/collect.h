// Public. The environment report: what torch.utils.collect_env gives, from
// files and from probes that run side by side, plus a diagnosis.
//
//   absl::StatusOr<Report> report = Collect({.python = ".venv"});
//   for (const Finding& finding : report->findings()) Show(finding);

#ifndef KERF_ENVINFO_COLLECT_H_
#define KERF_ENVINFO_COLLECT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/host/host.h"
#include "envinfo/report.pb.h"

namespace kerf::envinfo {

struct Options {
  std::string python =
      {};             // An interpreter or its folder; else the active one.
  bool deep = false;  // Import torch, in a child, and run conda.
  absl::Duration timeout = absl::Seconds(10);  // For all probes together.
};

// Fails only if `options.python` names nothing: however broken the machine is,
// that is the report's subject. The result is redacted and valid UTF-8.
absl::StatusOr<Report> Collect(const Options& options = {});

// Not public. The same for another machine than this one.
absl::StatusOr<Report> Collect(const Host& host, const Options& options);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_COLLECT_H_
