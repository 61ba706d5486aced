#include "envinfo/probes.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/host/host.h"
#include "base/host/process.h"
#include "base/text.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"

namespace kerf::envinfo {
namespace {

using End = ProcessResult::End;

Probe::State StateOf(std::string_view name, const ProcessResult& result) {
  switch (result.end) {
    case End::kMissing:
      return Probe::MISSING;
    case End::kSignaled:
      return Probe::CRASHED;
    case End::kTimedOut:
      return Probe::TIMED_OUT;
    case End::kOverflowed:
      return Probe::TOO_MUCH_OUTPUT;
    case End::kNotStarted:
    case End::kExited:
      break;
  }
  if (!result.succeeded()) return Probe::FAILED;
  if (name.starts_with("nvidia-smi") && absl::StrContains(result.out, "ERR!")) {
    return Probe::DEVICE_ERROR;
  }
  return IsValidUtf8(result.out) ? Probe::OK : Probe::INVALID_UTF8;
}

}  // namespace

Probe Classify(std::string_view name, const ProcessResult& result) {
  Probe probe;
  probe.set_name(name);
  probe.set_state(StateOf(name, result));
  std::string detail = result.succeeded() ? "" : result.Describe();
  if (probe.state() == Probe::INVALID_UTF8) {
    detail = "printed bytes that are not UTF-8";
  } else if (probe.state() == Probe::DEVICE_ERROR) {
    detail = "printed " + FirstMatch(result.out, "(.*ERR!.*)").value_or("");
  } else if (probe.state() == Probe::FAILED) {
    // nvidia-smi complains on stdout. Python's records hold NULs, not words.
    std::vector<std::string> lines = Lines(result.err);
    if (lines.empty()) lines = Lines(result.out.c_str());
    const bool traceback = absl::StrContains(result.err, "Traceback");
    if (!lines.empty()) {
      absl::StrAppend(&detail, ": ", traceback ? lines.back() : lines.front());
    }
  }
  absl::RemoveExtraAsciiWhitespace(&detail);
  probe.set_detail(detail);
  return probe;
}

ProbeResults::ProbeResults(const Host& host,
                           std::span<const ProbeRequest> requests,
                           absl::Duration timeout) {
  std::vector<Command> commands;
  for (const ProbeRequest& request : requests) {
    names_.push_back(request.name);
    commands.push_back(request.command);
  }
  results_ = host.Run(commands, timeout);
}

const ProcessResult& ProbeResults::Get(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  return found == names_.end() ? missing_ : results_[found - names_.begin()];
}

std::optional<std::string> ProbeResults::Output(std::string_view name) const {
  const ProcessResult& result = Get(name);
  if (!result.succeeded()) return std::nullopt;
  return std::string(absl::StripAsciiWhitespace(result.Text()));
}

std::optional<std::string> ProbeResults::Match(std::string_view name,
                                               std::string_view pattern) const {
  const std::optional<std::string> output = Output(name);
  return output ? FirstMatch(*output, pattern) : std::nullopt;
}

std::vector<Probe> ProbeResults::States() const {
  std::vector<Probe> states;
  for (size_t i = 0; i < names_.size(); ++i) {
    states.push_back(Classify(names_[i], results_[i]));
  }
  return states;
}

}  // namespace kerf::envinfo
