#include "graph/onnx/weight_files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <optional>
#include <string>
#include <system_error>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/onnx/model_file.h"
#include "graph/type.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph {
namespace {

namespace fs = std::filesystem;

// Absent if the element type is newer than Kerf.
std::optional<int64_t> BytesByShape(const onnx::TensorProto& tensor) {
  Type type = {.dtype = DTypeFromNumber(tensor.data_type())};
  type.shape.emplace();
  for (const int64_t size : tensor.dims()) type.shape->push_back({size});
  return type.bytes();
}

// Whether `path` is `folder` or lies below it. Both must be canonical.
bool IsWithin(const fs::path& path, const fs::path& folder) {
  return !folder.empty() &&
         std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

WeightFiles::WeightFiles(const ModelFile& model)
    : model_(model), folder_(fs::path(model.path()).parent_path()) {
  std::error_code ignored;  // A path that fails is empty, and allows nothing.
  const fs::path real = fs::canonical(model.path(), ignored);
  const fs::path home = fs::canonical(folder_ / ".", ignored);
  paths_.push_back(real);
  sizes_.push_back(0);
  allowed_ = {home, real.parent_path()};
  // CACHE/REPOSITORY/snapshots/REVISION/... links to CACHE/REPOSITORY/blobs,
  // whose entries may in turn link to CACHE/blobs.
  for (fs::path up = home; up.has_relative_path(); up = up.parent_path()) {
    if (up.filename() != "snapshots") continue;
    allowed_.push_back(up.parent_path() / "blobs");
    allowed_.push_back(up.parent_path().parent_path() / "blobs");
  }
}

absl::StatusOr<int32_t> WeightFiles::Resolve(const std::string& location) {
  if (const auto known = by_location_.find(location);
      known != by_location_.end()) {
    return known->second;
  }
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the model names the weight file '", location,
        "', which is outside its folder; save the model again with its "
        "external data beside it"));
  }
  const std::string named = folder_ / location;
  std::error_code error;
  const fs::path real = fs::canonical(named, error);
  if (error == std::errc::no_such_file_or_directory) {
    return absl::NotFoundError(
        absl::StrCat("the weight file ", named, " is missing; put it there"));
  }
  if (error) return FileError(error.value(), "open", named);
  if (std::ranges::none_of(allowed_, [&](const fs::path& folder) {
        return IsWithin(real, folder);
      })) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the weight file ", named, " is a link to ", real.string(),
        ", outside the model's folder; if you trust it, copy it there"));
  }
  const auto size = static_cast<int64_t>(fs::file_size(real, error));
  if (error) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the weight file ", named, " is not a regular file; put one there"));
  }
  constexpr int64_t kLongestPointer = 1024;
  if (ReadFile(real, kLongestPointer)
          .value_or("")
          .starts_with("version https://git-lfs")) {
    return absl::DataLossError(
        absl::StrCat("the weight file ", named,
                     " is a Git LFS pointer; run `git lfs pull`"));
  }
  paths_.push_back(real);
  sizes_.push_back(size);
  return by_location_[location] = static_cast<int32_t>(std::ssize(paths_) - 1);
}

absl::StatusOr<Extent> WeightFiles::Locate(const onnx::TensorProto& tensor) {
  const auto corrupt = [&](const std::string& fault) {
    return absl::InvalidArgumentError(
        absl::StrCat("the external data of weight '", tensor.name(), "' ",
                     fault, "; export the model again"));
  };
  std::string location;
  Extent extent;
  auto& [offset, length] = extent.range;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number = entry.key() == "offset" ? offset : length;
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return corrupt(
          absl::StrCat("has the ", entry.key(), " '", entry.value(), "'"));
    }
  }
  if (location.empty()) return corrupt("names no file");
  KERF_ASSIGN_OR_RETURN(extent.file, Resolve(location));

  const int64_t size = sizes_[extent.file];
  const std::optional<int64_t> expected = BytesByShape(tensor);
  if (length == 0) {
    length = expected.value_or(std::max<int64_t>(size - offset, 0));
  } else if (expected && length != *expected) {
    return corrupt(absl::StrCat("has ", Counted(length, "byte"),
                                " where its shape needs ",
                                WithCommas(*expected)));
  }
  if (const int64_t end = SaturatingAdd(offset, length); end > size) {
    return absl::DataLossError(absl::StrCat(
        "the weight file ", (folder_ / location).string(), " ends after ",
        Counted(size, "byte"), ", but weight '", tensor.name(), "' runs to ",
        WithCommas(end), "; it is cut off, so download it again"));
  }
  return extent;
}

absl::StatusOr<UniqueFd> WeightFiles::Open(int32_t file) const {
  if (file != kModelFile) return OpenToRead(paths_[file]);
  // The very file that was read, even if its name has since been reused.
  UniqueFd fd(dup(model_.fd()));
  if (fd.get() < 0) return FileError(errno, "open", paths_[file]);
  return fd;
}

}  // namespace kerf::graph
