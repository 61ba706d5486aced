// The machine, as code that inspects it sees it: variables, files and programs.
// Detection is written against this seam, so tests can describe any machine.
//
// What files hold and programs print becomes text here. Paths and variables
// stay bytes, since they must still open their files.

#ifndef KERF_BASE_HOST_HOST_H_
#define KERF_BASE_HOST_HOST_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "base/host/process.h"

namespace kerf {

enum class Os : uint8_t { kLinux, kMacOs, kWindows };

struct Platform {
  Os os = Os::kLinux;
  std::string machine = "x86_64";
  std::string libc = {};  // "glibc-2.36"; empty if unknown.
  int allowed_cpus = 1;   // In this process's affinity mask.
};

struct FileInfo {
  bool is_directory = false;
  bool executable = false;
  bool read_write = false;  // By this process.
  absl::Time changed = {};
  uint64_t size = 0;
};

// Absent and unreadable are one case here: a report goes on without the fact.
// Implementations are thread-safe.
class Host {
 public:
  static constexpr size_t kSmallFile = size_t{1} << 20;

  virtual ~Host() = default;

  virtual Platform platform() const = 0;
  virtual std::map<std::string, std::string> Variables() const = 0;
  virtual std::optional<std::string> Variable(const std::string& name) const;

  // Follows symbolic links.
  virtual std::optional<FileInfo> Stat(const std::string& path) const = 0;
  // Up to `max_bytes` of a regular file, from `offset`; "" for anything else.
  virtual std::string ReadAt(const std::string& path, uint64_t offset,
                             size_t max_bytes) const = 0;
  // The names in a folder, sorted.
  virtual std::vector<std::string> List(const std::string& folder) const = 0;
  // Absolute, with symbolic links resolved; "" if there is no such file.
  virtual std::string RealPath(const std::string& path) const = 0;

  // RunProcesses, with programs looked for as FindProgram does.
  virtual std::vector<ProcessResult> Run(std::span<const Command> commands,
                                         absl::Duration timeout) const = 0;

  bool Exists(const std::string& path) const { return Stat(path).has_value(); }

  // The start of a binary file, or of one that holds paths.
  std::string ReadBytes(const std::string& path,
                        size_t max_bytes = kSmallFile) const {
    return ReadAt(path, 0, max_bytes);
  }

  // The start of a text file, as valid UTF-8 with \n line ends.
  std::string ReadText(const std::string& path, size_t max_bytes) const;

  // A small file's text without the white space around it, as /proc and /sys
  // need.
  std::string ReadValue(const std::string& path) const;

  // Whether two files can be read, are not empty and hold the same bytes. Reads
  // nothing if their sizes differ, and stops at the first difference.
  bool AreCopies(const std::string& a, const std::string& b) const;

  // The entries of a variable such as PATH. An empty entry becomes ".".
  std::vector<std::string> PathList(const std::string& variable) const;

  // The executable that `name` stands for: itself if it has a slash, else the
  // first on PATH. "" if there is none.
  std::string FindProgram(const std::string& name) const;
};

// The machine that this process runs on.
const Host& RealHost();

// What comes before and after the last slash; "" and `path` if it has none.
std::string ParentFolder(std::string_view path);
std::string BaseName(std::string_view path);

}  // namespace kerf

#endif  // KERF_BASE_HOST_HOST_H_
