// The files that a model's weights lie in: the model itself, and the external
// data that it names.

#ifndef KERF_GRAPH_ONNX_WEIGHT_FILES_H_
#define KERF_GRAPH_ONNX_WEIGHT_FILES_H_

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/file.h"
#include "graph/onnx/model_file.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {

inline constexpr int32_t kModelFile = 0;

// A run of bytes in one of WeightFiles::paths().
struct Extent {
  int32_t file = kModelFile;
  ByteRange range;
};

// A model comes from strangers, and what it names is copied into files that may
// be passed on. So external data must be a regular file that, with its links
// followed, lies in the model's folder, in the folder of the file that the
// model is a link to, or among the blobs of the Hugging Face cache that holds
// the model. Holds none of them open, however many there are.
class WeightFiles {
 public:
  // `model` must outlive this object.
  explicit WeightFiles(const ModelFile& model);

  const ModelFile& model() const { return model_; }
  // The model, and the data files that Locate has met, with links followed.
  std::span<const std::string> paths() const { return paths_; }

  // Where the data of an external tensor lies. Fails, naming the file, if that
  // is out of bounds, missing or too short.
  absl::StatusOr<Extent> Locate(const onnx::TensorProto& tensor);

  // Safe to call from several threads.
  absl::StatusOr<UniqueFd> Open(int32_t file) const;

 private:
  absl::StatusOr<int32_t> Resolve(const std::string& location);

  const ModelFile& model_;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> allowed_;
  absl::flat_hash_map<std::string, int32_t> by_location_;
  std::vector<std::string> paths_;
  std::vector<int64_t> sizes_;
};

}  // namespace kerf::graph

#endif  // KERF_GRAPH_ONNX_WEIGHT_FILES_H_
