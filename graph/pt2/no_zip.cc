// Zip, in a cross build that found no miniz for its processor.

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/pt2/zip.h"

namespace kerf::graph::pt2 {
namespace {

absl::Status NoMiniz() {
  return absl::UnimplementedError(
      "this build of Kerf has no miniz, so it cannot read a .pt2 archive; "
      "convert it with another build: kerf graph MODEL --to=proto --out=FILE");
}

}  // namespace

absl::StatusOr<Zip> Zip::Open(const std::string& path) { return NoMiniz(); }

bool Zip::IsEmpty(size_t index) const { return true; }

absl::StatusOr<std::string> Zip::Read(size_t index) const { return NoMiniz(); }

}  // namespace kerf::graph::pt2
