#include "graph/load.h"

#include <unistd.h>

#include <cerrno>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "graph/builder.h"
#include "graph/data_files.h"
#include "graph/graph.h"
#include "graph/graph.pb.h"
#include "graph/node_count.h"
#include "graph/onnx/reader.h"
#include "graph/overrides.h"
#include "graph/proto_form.h"
#include "graph/pt2/reader.h"
#include "graph/sniff.h"
#include "graph/text_form.h"

namespace kerf::graph {
namespace {

absl::StatusOr<Graph> Read(FileFormat format, const std::string& path,
                           const Overrides& overrides) {
  if (format == FileFormat::kZip) return ReadPt2(path, overrides);
  if (format == FileFormat::kText) {
    KERF_ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxModelBytes));
    text = DecodeNames(text);
    if (CountTextNodes(text) > kMaxNodes) return TooManyNodesError();
    absl::StatusOr<Graph> graph = ParseText(text, overrides);
    // Sniffing takes any text that opens with a comment, or has an "=".
    if (graph.ok() || absl::StrContains(text, "input(")) return graph;
    return absl::Status(
        graph.status().code(),
        absl::StrCat(graph.status().message(),
                     " (it was read as Kerf's text form; for a model, pass an "
                     ".onnx or .pt2 file)"));
  }
  KERF_ASSIGN_OR_RETURN(const std::string bytes,
                        ReadFile(path, kMaxModelBytes - 1));
  if (CountProtoNodes(bytes) > kMaxNodes) return TooManyNodesError();
  GraphFile file;
  if (!file.ParseFromString(bytes)) {
    return absl::InvalidArgumentError(
        "the graph proto is cut off or damaged; convert the model again");
  }
  return FromProto(file, overrides);
}

}  // namespace

absl::StatusOr<FileFormat> SniffFile(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const UniqueFd fd, OpenToRead(path));
  std::string head(kSniffBytes, '\0');
  const ssize_t count = pread(fd.get(), head.data(), head.size(), 0);
  if (count < 0 && errno == ESPIPE) {
    return absl::InvalidArgumentError(absl::StrCat(
        path, " is a pipe, in which weights cannot be skipped; pass a file"));
  }
  if (count < 0) return FileError(errno, "read", path);
  head.resize(count);
  const absl::StatusOr<FileFormat> format = Sniff(head);
  return format.ok() ? format : InFile(path, format.status());
}

absl::StatusOr<Graph> LoadGraph(const std::string& path,
                                const Overrides& overrides) {
  std::vector<std::string> files;
  return LoadGraph(path, overrides, files);
}

absl::StatusOr<Graph> LoadGraph(const std::string& path,
                                const Overrides& overrides,
                                std::vector<std::string>& files) {
  KERF_ASSIGN_OR_RETURN(const FileFormat format, SniffFile(path));
  absl::StatusOr<Graph> graph = format == FileFormat::kOnnx
                                    ? ReadOnnx(path, overrides, &files)
                                    : Read(format, path, overrides);
  if (!graph.ok()) return InFile(path, graph.status());
  if (format != FileFormat::kOnnx) files = WithDataFiles(path, *graph);
  return graph;
}

}  // namespace kerf::graph
