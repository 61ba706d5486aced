#include "base/host/host.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "base/file.h"
#include "base/host/process.h"
#include "base/text_file.h"

namespace kerf {
namespace {

class LinuxHost final : public Host {
 public:
  Platform platform() const override {
    Platform platform;
    if (utsname names = {}; uname(&names) == 0)
      platform.machine = names.machine;
    std::array<char, 64> libc = {};
    confstr(_CS_GNU_LIBC_VERSION, libc.data(), libc.size());
    platform.libc = absl::StrReplaceAll(libc.data(), {{" ", "-"}});
    std::array<cpu_set_t, 16> mask = {};  // One holds only 1,024 processors.
    if (sched_getaffinity(0, sizeof mask, mask.data()) == 0) {
      platform.allowed_cpus = CPU_COUNT_S(sizeof mask, mask.data());
    }
    return platform;
  }

  std::map<std::string, std::string> Variables() const override {
    std::map<std::string, std::string> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::pair<std::string, std::string> variable =
          absl::StrSplit(*entry, absl::MaxSplits('=', 1));
      variables.insert(variable);
    }
    return variables;
  }

  std::optional<std::string> Variable(const std::string& name) const override {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) return std::nullopt;
    return value;
  }

  std::optional<FileInfo> Stat(const std::string& path) const override {
    struct stat info = {};
    if (stat(path.c_str(), &info) != 0) return std::nullopt;
    return FileInfo{.is_directory = S_ISDIR(info.st_mode),
                    .executable = access(path.c_str(), X_OK) == 0,
                    .read_write = access(path.c_str(), R_OK | W_OK) == 0,
                    .changed = absl::TimeFromTimespec(info.st_ctim),
                    .size = static_cast<uint64_t>(info.st_size)};
  }

  std::string ReadAt(const std::string& path, uint64_t offset,
                     size_t max_bytes) const override {
    // O_NONBLOCK, since opening a named pipe would wait for a writer.
    const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat info = {};
    if (fstat(fd.get(), &info) != 0 || !S_ISREG(info.st_mode)) return "";
    if (offset > 0 &&
        lseek(fd.get(), static_cast<off_t>(offset), SEEK_SET) < 0) {
      return "";
    }
    std::string bytes;
    bytes.reserve(std::min<size_t>(info.st_size, max_bytes));
    std::array<char, 1 << 16> buffer;
    while (bytes.size() < max_bytes) {
      const ssize_t count =
          read(fd.get(), buffer.data(),
               std::min(buffer.size(), max_bytes - bytes.size()));
      if (count <= 0) break;
      bytes.append(buffer.data(), count);
    }
    return bytes;
  }

  std::vector<std::string> List(const std::string& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end;
         !error && entry != end; entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    std::ranges::sort(names);
    return names;
  }

  std::string RealPath(const std::string& path) const override {
    std::error_code error;
    return std::filesystem::canonical(path, error);
  }

  std::vector<ProcessResult> Run(std::span<const Command> commands,
                                 absl::Duration timeout) const override {
    std::vector<Command> found(commands.begin(), commands.end());
    for (Command& command : found) {
      if (command.empty()) continue;
      command[0] = FindProgram(command[0]);
      if (command[0].empty()) command.clear();
    }
    return RunProcesses(found, timeout);
  }
};

}  // namespace

std::optional<std::string> Host::Variable(const std::string& name) const {
  std::map<std::string, std::string> variables = Variables();
  const auto found = variables.find(name);
  if (found == variables.end()) return std::nullopt;
  return std::move(found->second);
}

std::string Host::ReadText(const std::string& path, size_t max_bytes) const {
  return DecodeText(ReadBytes(path, max_bytes));
}

std::string Host::ReadValue(const std::string& path) const {
  return std::string(absl::StripAsciiWhitespace(ReadText(path, kSmallFile)));
}

bool Host::AreCopies(const std::string& a, const std::string& b) const {
  const uint64_t size = Stat(a).value_or(FileInfo()).size;
  if (size == 0 || size != Stat(b).value_or(FileInfo()).size) return false;
  for (uint64_t offset = 0; offset < size; offset += kSmallFile) {
    const std::string piece = ReadAt(a, offset, kSmallFile);
    if (piece.empty() || piece != ReadAt(b, offset, kSmallFile)) return false;
  }
  return true;
}

std::vector<std::string> Host::PathList(const std::string& variable) const {
  const std::string value = Variable(variable).value_or("");
  if (value.empty()) return {};
  std::vector<std::string> entries =
      absl::StrSplit(value, platform().os == Os::kWindows ? ';' : ':');
  std::ranges::replace(entries, std::string(), std::string("."));
  return entries;
}

std::string Host::FindProgram(const std::string& name) const {
  const bool windows = platform().os == Os::kWindows;
  const std::string file =
      windows && !name.ends_with(".exe") ? name + ".exe" : name;
  const auto runnable = [&](const std::string& path) {
    const std::optional<FileInfo> info = Stat(path);
    return info && info->executable && !info->is_directory;
  };
  if (name.find_first_of(windows ? "/\\" : "/") != std::string::npos) {
    return runnable(file) ? file : "";
  }
  std::vector<std::string> folders = PathList("PATH");
  if (!Variable("PATH")) folders = {"/usr/local/bin", "/usr/bin", "/bin"};
  for (const std::string& folder : folders) {
    std::string path = absl::StrCat(folder, "/", file);
    if (runnable(path)) return path;
  }
  return "";
}

const Host& RealHost() {
  static const absl::NoDestructor<LinuxHost> host;
  return *host;
}

std::string ParentFolder(std::string_view path) {
  const size_t slash = path.find_last_of("/\\");
  return std::string(path.substr(0, slash == path.npos ? 0 : slash));
}

std::string BaseName(std::string_view path) {
  return std::string(path.substr(path.find_last_of("/\\") + 1));
}

}  // namespace kerf
