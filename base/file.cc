#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace kerf {
namespace {

// Holds back, on this thread, the signals that ask a program to stop.
class StopsDeferred {
 public:
  StopsDeferred() {
    sigset_t stops;
    sigemptyset(&stops);
    for (const int number : {SIGINT, SIGTERM, SIGHUP})
      sigaddset(&stops, number);
    pthread_sigmask(SIG_BLOCK, &stops, &before_);
  }
  StopsDeferred(const StopsDeferred&) = delete;
  StopsDeferred& operator=(const StopsDeferred&) = delete;
  ~StopsDeferred() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

}  // namespace

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) close(fd_);
}

absl::Status FileError(int error_number, std::string_view verb,
                       std::string_view path) {
  return absl::ErrnoToStatus(error_number,
                             absl::StrCat("cannot ", verb, " ", path));
}

absl::Status InFile(std::string_view path, const absl::Status& status) {
  if (absl::StrContains(status.message(), absl::StrCat(path, ":")) ||
      status.message().starts_with(absl::StrCat(path, " "))) {
    return status;
  }
  return {status.code(), absl::StrCat(path, ": ", status.message())};
}

absl::StatusOr<UniqueFd> OpenToRead(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (fd.get() < 0 || fstat(fd.get(), &info) != 0) {
    return FileError(errno, "open", path);
  }
  if (S_ISDIR(info.st_mode)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is a directory; name a file in it"));
  }
  return fd;
}

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     int64_t max_bytes) {
  KERF_ASSIGN_OR_RETURN(const UniqueFd fd, OpenToRead(path));
  const auto too_large = [&] {
    return absl::ResourceExhaustedError(absl::StrCat(
        path, " is larger than the limit of ", HumanBytes(max_bytes)));
  };
  std::string bytes;
  if (struct stat info = {}; fstat(fd.get(), &info) == 0) {
    if (S_ISREG(info.st_mode) && info.st_size > max_bytes) return too_large();
    if (S_ISREG(info.st_mode)) bytes.reserve(info.st_size);
  }
  std::array<char, 1 << 16> buffer;
  while (true) {
    const ssize_t count = read(fd.get(), buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError(errno, "read", path);
    if (std::ssize(bytes) + count > max_bytes) return too_large();
    bytes.append(buffer.data(), count);
  }
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path,
                                         int64_t max_bytes) {
  KERF_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, max_bytes));
  return NormalizeText(std::move(bytes));
}

absl::Status WriteAll(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError(errno, "write", name);
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::string& path,
                                 std::string_view bytes) {
  struct stat info = {};
  const bool exists = stat(path.c_str(), &info) == 0;
  if (exists && !S_ISREG(info.st_mode)) {
    const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (fd.get() < 0) return FileError(errno, "write", path);
    return WriteAll(fd.get(), bytes, path);
  }
  // Replace what a symbolic link points to, and not the link.
  std::error_code error;
  std::string target = std::filesystem::canonical(path, error);
  if (error) target = path;
  const StopsDeferred deferred;
  const std::string temporary = absl::StrCat(target, ".partial-", getpid());
  const UniqueFd fd(open(temporary.c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         exists ? info.st_mode & 0777 : 0666));
  if (fd.get() < 0) return FileError(errno, "write", path);
  absl::Status status = WriteAll(fd.get(), bytes, path);
  if (status.ok() && (fsync(fd.get()) != 0 ||
                      std::rename(temporary.c_str(), target.c_str()) != 0)) {
    status = FileError(errno, "write", path);
  }
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

}  // namespace kerf
