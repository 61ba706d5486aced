// Writes a set of files, several at once, as a folder that appears whole.

#ifndef KERF_PARTITION_SPLIT_WRITE_FILES_H_
#define KERF_PARTITION_SPLIT_WRITE_FILES_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "base/output.h"
#include "graph/onnx/weight_files.h"
#include "graph/onnx/write/splice.h"

namespace kerf::split {

struct OutFile {
  std::string name;
  graph::Splice contents;
};

// There must be at least one file. The last is begun only once all others are
// whole. `replace` and `keep` are as for OutputFolder. An error leaves `folder`
// as it was.
absl::Status WriteFiles(
    std::span<const OutFile> files, const graph::WeightFiles& sources,
    const std::string& folder, bool replace, Sources keep,
    const std::function<absl::Status(int64_t done, int64_t total)>&
        on_progress = nullptr);

}  // namespace kerf::split

#endif  // KERF_PARTITION_SPLIT_WRITE_FILES_H_
