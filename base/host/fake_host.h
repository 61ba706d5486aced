// A machine that a test describes: its files, variables and programs' output.

#ifndef KERF_BASE_HOST_FAKE_HOST_H_
#define KERF_BASE_HOST_FAKE_HOST_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "base/host/host.h"
#include "base/host/process.h"

namespace kerf {

class FakeHost final : public Host {
 public:
  explicit FakeHost(Platform platform = {}) : platform_(std::move(platform)) {}

  void SetVariable(const std::string& name, std::string value) {
    variables_[name] = std::move(value);
  }
  // The folders above it come to exist too. Returns what Stat will say.
  FileInfo& AddFile(const std::string& path, std::string bytes = "");
  // Only RealPath follows it.
  void AddLink(const std::string& path, const std::string& target);

  // The result of each command whose words, joined by spaces, contain `text`.
  // The longest match wins; with none, the program is missing.
  void OnCommand(const std::string& text, ProcessResult result) {
    results_[text] = std::move(result);
  }
  // The same, for a program that prints `out` and succeeds.
  void Prints(const std::string& text, std::string out) {
    OnCommand(text,
              {.end = ProcessResult::End::kExited, .out = std::move(out)});
  }

  Platform platform() const override { return platform_; }
  std::map<std::string, std::string> Variables() const override {
    return variables_;
  }
  std::optional<FileInfo> Stat(const std::string& path) const override;
  std::string ReadAt(const std::string& path, uint64_t offset,
                     size_t max_bytes) const override;
  std::vector<std::string> List(const std::string& folder) const override;
  std::string RealPath(const std::string& path) const override;
  std::vector<ProcessResult> Run(std::span<const Command> commands,
                                 absl::Duration timeout) const override;

 private:
  struct File {
    std::string bytes;
    std::string target;
    FileInfo info;
  };

  Platform platform_;
  std::map<std::string, std::string> variables_;
  std::map<std::string, File> files_;
  std::map<std::string, ProcessResult> results_;
};

}  // namespace kerf

#endif  // KERF_BASE_HOST_FAKE_HOST_H_
