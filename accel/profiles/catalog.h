// Public. The profiles that are built into Kerf, and those in users' files.
//
//   absl::StatusOr<Profile> qnn = LoadProfile("qnn", graph::Dialect::kOnnx);

#ifndef KERF_ACCEL_PROFILES_CATALOG_H_
#define KERF_ACCEL_PROFILES_CATALOG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/profiles/profile.h"
#include "graph/graph.h"

namespace kerf::accel {

inline constexpr int64_t kMaxProfileBytes = int64_t{16} << 20;

struct ShippedProfile {
  std::string name;
  graph::Dialect dialect = graph::Dialect::kOnnx;
};

// Sorted by name, ONNX first: a back end is listed once for each dialect.
// Nothing is parsed.
std::vector<ShippedProfile> ShippedProfiles();

// The names of those of one dialect, or of all.
std::vector<std::string> ShippedNames(std::optional<graph::Dialect> dialect);

// The shipped profile of this name, or else the textproto file at this path.
// NotFound, with a suggestion, if it is neither. A profile that lacks `dialect`
// is an error that says which have it.
absl::StatusOr<Profile> LoadProfile(std::string_view name_or_file,
                                    graph::Dialect dialect);

// LoadProfile for when there is no model: one profile for each dialect that the
// back end has.
absl::StatusOr<std::vector<Profile>> LoadProfiles(
    std::string_view name_or_file);

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_CATALOG_H_
