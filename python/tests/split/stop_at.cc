// Preloaded into a tool, this upsets the calls that change a folder.
//
//   KERF_KILL_AT=N   the process is killed just before the Nth
//   KERF_FAIL_AT=N   the Nth fails
//   KERF_PAUSE_AT=N  the process stops before the Nth, until SIGCONT
//   KERF_NO_LINKS=1  links cannot be made, as on FAT

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

int steps = 0;

template <typename... Arguments>
int Step(int call, Arguments... arguments) {
  const auto is = [](const char* variable, int number) {
    const char* value = std::getenv(variable);
    return value != nullptr && std::strtol(value, nullptr, 10) == number;
  };
  ++steps;
  if (is("KERF_KILL_AT", steps)) std::raise(SIGKILL);
  if (is("KERF_PAUSE_AT", steps)) std::raise(SIGSTOP);
  const bool links = call == SYS_linkat || call == SYS_symlinkat;
  if (is("KERF_FAIL_AT", steps) || (links && is("KERF_NO_LINKS", 1))) {
    errno = EPERM;
    return -1;
  }
  return static_cast<int>(syscall(call, arguments...));
}

}  // namespace

// NOLINTBEGIN(readability-*): these replace the C library's.
extern "C" {

int mkdir(const char* path, mode_t mode) noexcept {
  return Step(SYS_mkdirat, AT_FDCWD, path, mode);
}
int rename(const char* from, const char* to) noexcept {
  return Step(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}
int linkat(int source, const char* from, int folder, const char* to,
           int flags) noexcept {
  return Step(SYS_linkat, source, from, folder, to, flags);
}
int symlink(const char* target, const char* path) noexcept {
  return Step(SYS_symlinkat, target, AT_FDCWD, path);
}
int unlinkat(int folder, const char* path, int flags) noexcept {
  return Step(SYS_unlinkat, folder, path, flags);
}
int unlink(const char* path) noexcept { return unlinkat(AT_FDCWD, path, 0); }
int rmdir(const char* path) noexcept {
  return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}
int remove(const char* path) noexcept {
  struct stat info = {};
  return lstat(path, &info) == 0 && S_ISDIR(info.st_mode) ? rmdir(path)
                                                          : unlink(path);
}

}  // extern "C"
// NOLINTEND(readability-*)
