// Reading and writing files, with errors that name the file and the cause.

#ifndef KERF_BASE_FILE_H_
#define KERF_BASE_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace kerf {

// Owns a file descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  // Negative if there is none.
  int get() const { return fd_; }

 private:
  int fd_ = -1;
};

// "cannot `verb` `path`: " and what `error_number` means.
absl::Status FileError(int error_number, std::string_view verb,
                       std::string_view path);

// `status` with "`path`: " in front, unless its message names the file already.
absl::Status InFile(std::string_view path, const absl::Status& status);

// Opens a file or pipe to read. A directory is an error.
absl::StatusOr<UniqueFd> OpenToRead(const std::string& path);

// A file with no name that holds `bytes`.
absl::StatusOr<UniqueFd> MemoryFile(std::string_view bytes);

// A path that opens the very file of `fd` again, for as long as that is open.
std::string PathOf(const UniqueFd& fd);

// The last part of `path`, as reports give it.
std::string FileName(const std::string& path);

// Gives `visit` a file or pipe in pieces, all but the last of 64 KiB.
absl::Status ForEachChunk(
    const std::string& path,
    absl::FunctionRef<absl::Status(std::string_view bytes)> visit);

// The whole of a file or pipe; ResourceExhausted if it is over `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     int64_t max_bytes);

// Writes all of `bytes` to `fd`, which errors call `name`.
absl::Status WriteAll(int fd, std::string_view bytes, std::string_view name);

}  // namespace kerf

#endif  // KERF_BASE_FILE_H_
