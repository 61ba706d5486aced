#include "graph/pt2/zip.h"

#include <miniz/miniz.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/graph.h"

namespace kerf::graph::pt2 {
namespace {

// torch stores members as they are, and a program that someone zipped again
// shrinks about a hundredfold. Past both of these, it is padding.
constexpr uint64_t kMaxInflation = 400;
constexpr uint64_t kHarmlessBytes = uint64_t{16} << 20;
// Spare capacity that saves the JSON parser a copy.
constexpr size_t kPadding = 64;

absl::Status Damaged(std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(
      "a damaged or cut-off zip archive (", cause, "); copy or save it again"));
}

absl::Status Damaged(mz_zip_archive& zip) {
  const mz_zip_error error = mz_zip_get_last_error(&zip);
  return Damaged(error == MZ_ZIP_FAILED_FINDING_CENTRAL_DIR ||
                         error == MZ_ZIP_NOT_AN_ARCHIVE
                     ? "its directory is missing"
                     : mz_zip_get_error_string(error));
}

size_t ReadAt(void* file, mz_uint64 offset, void* to, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(static_cast<UniqueFd*>(file)->get(),
                                static_cast<char*>(to) + done, size - done,
                                static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    done += count;
  }
  return done;
}

size_t Append(void* bytes, mz_uint64 /*offset*/, const void* from,
              size_t size) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(from),
                                           size);
  return size;
}

absl::Status CheckReadable(const mz_zip_archive_file_stat& stat) {
  const std::string name = Printable(stat.m_filename, 100);
  if (stat.m_uncomp_size > kMaxModelBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat(name, " inflates past the limit of ",
                     HumanBytes(kMaxModelBytes), " of non-weight model data"));
  }
  if (stat.m_uncomp_size > kHarmlessBytes &&
      stat.m_uncomp_size / kMaxInflation > stat.m_comp_size) {
    return absl::ResourceExhaustedError(
        absl::StrCat(name, " inflates to ",
                     HumanBytes(static_cast<int64_t>(stat.m_uncomp_size)),
                     ", past the limit of ", kMaxInflation,
                     " times its stored size; use the file as torch wrote it"));
  }
  if (!stat.m_is_supported) {
    return absl::InvalidArgumentError(absl::StrCat(
        name, " is encrypted, or compressed with something other than ",
        "deflate; use the file as torch wrote it"));
  }
  if (stat.m_method == 0 && stat.m_comp_size != stat.m_uncomp_size) {
    return Damaged(absl::StrCat(name, " is not of its stated size"));
  }
  return absl::OkStatus();
}

}  // namespace

// miniz keeps pointers to both members, so this never moves.
struct Zip::Reader {
  ~Reader() { mz_zip_reader_end(&zip); }

  UniqueFd file;
  mz_zip_archive zip = {};
};

absl::StatusOr<Zip> Zip::Open(const std::string& path) {
  Zip result;
  result.reader_ = std::make_shared<Reader>();
  auto& [file, zip] = *result.reader_;
  KERF_ASSIGN_OR_RETURN(file, OpenToRead(path));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (size < 0) {
    return absl::InvalidArgumentError(
        "a zip archive cannot be read from a pipe; save it to a file");
  }
  zip.m_pRead = ReadAt;
  zip.m_pIO_opaque = &file;
  if (!mz_zip_reader_init(&zip, size,
                          MZ_ZIP_FLAG_DO_NOT_SORT_CENTRAL_DIRECTORY)) {
    return Damaged(zip);
  }
  result.names_.resize(mz_zip_reader_get_num_files(&zip));
  for (mz_uint i = 0; i < result.names_.size(); ++i) {
    std::string& name = result.names_[i];
    // Both lengths count a final NUL.
    name.resize(mz_zip_reader_get_filename(&zip, i, nullptr, 0));
    name.resize(mz_zip_reader_get_filename(&zip, i, name.data(), name.size()) -
                1);
  }
  return result;
}

bool Zip::IsEmpty(size_t index) const {
  mz_zip_archive_file_stat stat;
  return mz_zip_reader_file_stat(&reader_->zip, index, &stat) &&
         stat.m_uncomp_size == 0;
}

absl::StatusOr<std::string> Zip::Read(size_t index) const {
  mz_zip_archive& zip = reader_->zip;
  mz_zip_archive_file_stat stat;
  if (!mz_zip_reader_file_stat(&zip, index, &stat)) return Damaged(zip);
  KERF_RETURN_IF_ERROR(CheckReadable(stat));

  // The stated size is trusted only as far as bytes keep coming, and miniz
  // stops once they pass it.
  std::string bytes;
  bytes.reserve(std::min<uint64_t>(stat.m_uncomp_size,
                                   stat.m_comp_size + kHarmlessBytes) +
                kPadding);
  // zlib's CRC is several times faster than that of miniz, which skips its own
  // when asked for a member's raw bytes.
  const bool stored = stat.m_method == 0;
  if (!mz_zip_reader_extract_to_callback(
          &zip, index, Append, &bytes,
          stored ? MZ_ZIP_FLAG_COMPRESSED_DATA : 0)) {
    return Damaged(zip);
  }
  if (bytes.size() != stat.m_uncomp_size ||
      (stored && crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()),
                         bytes.size()) != stat.m_crc32)) {
    return Damaged("CRC-32 check failed");
  }
  return bytes;
}

}  // namespace kerf::graph::pt2
