#include "accel/report/backends.h"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/profiles/catalog.h"
#include "accel/profiles/profile.h"
#include "accel/report/report.pb.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "graph/graph.h"

namespace kerf::devices {
namespace {

void AddEntry(const accel::Profile& profile,
              const accel::OperatorSummary& summary, Report& report) {
  OperatorEntry& entry = *report.add_operators();
  entry.set_op(summary.op);
  entry.set_backend(profile.name());
  entry.set_dialect(graph::DialectName(profile.dialect()));
  entry.set_supported(summary.supported);
  entry.mutable_rules()->Assign(summary.rules.begin(), summary.rules.end());
  entry.mutable_caveats()->Assign(summary.caveats.begin(),
                                  summary.caveats.end());
  entry.mutable_notes()->Assign(summary.notes.begin(), summary.notes.end());
}

// How each dialect that knows `op` spells it.
std::map<graph::Dialect, std::string> Spellings(
    std::span<const accel::Profile> profiles, std::string_view op) {
  std::map<graph::Dialect, std::string> spellings;
  for (const accel::Profile& profile : profiles) {
    for (const accel::OperatorSummary& summary : profile.LookUp(op)) {
      std::string& best = spellings[profile.dialect()];
      if (best.empty() || summary.op.size() < best.size()) best = summary.op;
    }
  }
  return spellings;
}

}  // namespace

absl::StatusOr<std::vector<accel::Profile>> LoadBackends(
    std::vector<std::string> names_or_files) {
  if (names_or_files.empty()) {
    for (const accel::ShippedProfile& shipped : accel::ShippedProfiles()) {
      if (std::ranges::count(names_or_files, shipped.name) == 0) {
        names_or_files.push_back(shipped.name);
      }
    }
  }
  std::vector<accel::Profile> profiles;
  for (const std::string& name : names_or_files) {
    KERF_ASSIGN_OR_RETURN(const std::vector<accel::Profile> loaded,
                          accel::LoadProfiles(name));
    profiles.insert(profiles.end(), loaded.begin(), loaded.end());
  }
  return profiles;
}

void AddBackends(std::span<const accel::Profile> profiles, Report& report) {
  for (const accel::Profile& profile : profiles) {
    BackendEntry& entry = *report.add_backends();
    entry.set_name(profile.name());
    entry.set_dialect(graph::DialectName(profile.dialect()));
    entry.set_description(profile.proto().description());
    entry.set_version(profile.proto().version());
    entry.set_operator_count(profile.Operators().size());
  }
}

absl::Status AddOperator(std::span<const accel::Profile> profiles,
                         std::string_view op, Report& report) {
  std::map<graph::Dialect, std::string> spellings = Spellings(profiles, op);
  if (spellings.empty()) {
    // An operator that these back ends lack is an answer; a typo is an error.
    KERF_ASSIGN_OR_RETURN(std::vector<accel::Profile> known, LoadBackends({}));
    spellings = Spellings(known, op);
    if (spellings.empty()) {
      known.insert(known.end(), profiles.begin(), profiles.end());
      std::vector<std::string> names;
      for (const accel::Profile& profile : known) {
        for (std::string& name : profile.Operators()) {
          names.push_back(std::move(name));
        }
      }
      return absl::NotFoundError(
          absl::StrCat("no back end takes an operator named '", op, "'",
                       DidYouMean(op, names)));
    }
    // It may be of a dialect that none of these back ends reads.
    const std::string spelling = spellings.begin()->second;
    for (const accel::Profile& profile : profiles) {
      spellings.try_emplace(profile.dialect(), spelling);
    }
  }
  for (const auto& [dialect, spelling] : spellings) {
    for (const accel::Profile& profile : profiles) {
      if (profile.dialect() != dialect) continue;
      std::vector<accel::OperatorSummary> summaries = profile.LookUp(op);
      if (summaries.empty()) summaries.emplace_back().op = spelling;
      for (const auto& summary : summaries) AddEntry(profile, summary, report);
    }
  }
  return absl::OkStatus();
}

void AddAllOperators(std::span<const accel::Profile> profiles, Report& report) {
  for (const accel::Profile& profile : profiles) {
    for (const std::string& op : profile.Operators()) {
      for (const accel::OperatorSummary& summary : profile.LookUp(op)) {
        if (summary.op == op) AddEntry(profile, summary, report);
      }
    }
  }
}

}  // namespace kerf::devices
