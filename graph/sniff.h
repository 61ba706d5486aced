// Tells what a file is from its first bytes.

#ifndef KERF_GRAPH_SNIFF_H_
#define KERF_GRAPH_SNIFF_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace kerf::graph {

enum class FileFormat : uint8_t { kOnnx, kZip, kText, kProto };

inline constexpr size_t kSniffBytes = 4096;

// `head` is the first kSniffBytes of a file, or all of a shorter one. For what
// is no model that Kerf reads, the error says what it is and what to do. ONNX
// has no signature, so other binary data is left for its reader to refuse.
absl::StatusOr<FileFormat> Sniff(std::string_view head);

// The same for an open file, which errors call `path`.
absl::StatusOr<FileFormat> Sniff(const UniqueFd& fd, const std::string& path);

}  // namespace kerf::graph

#endif  // KERF_GRAPH_SNIFF_H_
