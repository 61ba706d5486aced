#include "base/host/fake_host.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/host/host.h"
#include "base/host/process.h"

namespace kerf {

FileInfo& FakeHost::AddFile(const std::string& path, std::string bytes) {
  for (std::string folder = ParentFolder(path); !folder.empty();
       folder = ParentFolder(folder)) {
    files_[folder].info.is_directory = true;
  }
  File& file = files_[path];
  file.bytes = std::move(bytes);
  file.info.size = file.bytes.size();
  file.info.read_write = true;
  return file.info;
}

void FakeHost::AddLink(const std::string& path, const std::string& target) {
  AddFile(path);
  files_[path].target = target;
}

std::optional<FileInfo> FakeHost::Stat(const std::string& path) const {
  const auto found = files_.find(path);
  if (found == files_.end()) return std::nullopt;
  return found->second.info;
}

std::string FakeHost::ReadAt(const std::string& path, uint64_t offset,
                             size_t max_bytes) const {
  const auto found = files_.find(path);
  if (found == files_.end() || offset > found->second.bytes.size()) return "";
  return found->second.bytes.substr(offset, max_bytes);
}

std::vector<std::string> FakeHost::List(const std::string& folder) const {
  std::vector<std::string> names;
  for (const auto& [path, file] : files_) {
    if (ParentFolder(path) == folder) names.push_back(BaseName(path));
  }
  return names;
}

std::string FakeHost::RealPath(const std::string& path) const {
  const auto found = files_.find(path);
  if (found == files_.end()) return "";
  return found->second.target.empty() ? path : found->second.target;
}

std::vector<ProcessResult> FakeHost::Run(std::span<const Command> commands,
                                         absl::Duration /*timeout*/) const {
  std::vector<ProcessResult> results;
  for (const Command& command : commands) {
    const std::string line = absl::StrJoin(command, " ");
    ProcessResult& best = results.emplace_back();
    size_t longest = 0;
    for (const auto& [text, result] : results_) {
      if (text.size() <= longest || !absl::StrContains(line, text)) continue;
      longest = text.size();
      best = result;
    }
  }
  return results;
}

}  // namespace kerf
