#include "graph/onnx/small_constants.h"

#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/protos.h"
#include "graph/onnx/model_file.h"
#include "graph/onnx/weight_files.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {
namespace {

absl::Status Inline(WeightFiles& files, onnx::TensorProto& tensor) {
  KERF_ASSIGN_OR_RETURN(const Extent extent, files.Locate(tensor));
  KERF_ASSIGN_OR_RETURN(const UniqueFd fd, files.Open(extent.file));
  std::string bytes(extent.range.length, '\0');
  errno = EIO;  // For a file that has shrunk.
  if (pread(fd.get(), bytes.data(), bytes.size(), extent.range.offset) !=
      extent.range.length) {
    return FileError(errno, "read", files.paths()[extent.file]);
  }
  tensor.set_raw_data(std::move(bytes));
  return absl::OkStatus();
}

}  // namespace

absl::Status InlineSmallConstants(ModelFile& file) {
  std::optional<WeightFiles> files;
  absl::Status status;
  for (onnx::TensorProto* tensor : file.external_tensors()) {
    if (onnx_reader::FromProto(*tensor).tiny_size().value_or(0) == 0) continue;
    tensor->clear_raw_data();
    if (!files) files.emplace(file);
    status.Update(Inline(*files, *tensor));
  }
  return status;
}

}  // namespace kerf::graph
