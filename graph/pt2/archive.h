// Finds the exported program in what torch.export.save writes.

#ifndef KERF_GRAPH_PT2_ARCHIVE_H_
#define KERF_GRAPH_PT2_ARCHIVE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/pt2/payloads.h"

namespace kerf::graph::pt2 {

struct Archive {
  std::string program_json;
  SharedState shared;
  std::vector<std::string> warnings;
};

// Reads the zip's directory and the JSON in it: no weight and no pickle.
// Takes today's layout and that of torch 2.7. Any other zip is an error
// that says what it is.
absl::StatusOr<Archive> ReadArchive(const std::string& path);

}  // namespace kerf::graph::pt2

#endif  // KERF_GRAPH_PT2_ARCHIVE_H_
