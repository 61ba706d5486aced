#include "accel/cgroups.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/host/host.h"

namespace kerf::accel {
namespace {

// No limit is spelled "max" or -1, and neither passes.
std::optional<int64_t> Positive(std::string_view text) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value <= 0) return std::nullopt;
  return value;
}

std::optional<int64_t> Cores(std::string_view quota, std::string_view period) {
  const std::optional<int64_t> allowed = Positive(quota);
  const std::optional<int64_t> out_of = Positive(period);
  if (!allowed || !out_of) return std::nullopt;
  return (*allowed - 1) / *out_of + 1;
}

void Tighten(std::optional<int64_t> value, std::optional<int64_t>& limit) {
  if (value) limit = std::min(*value, limit.value_or(*value));
}

void ReadGroup(const Host& host, const std::string& folder,
               CgroupLimits& limits) {
  const auto read = [&](const char* name) {
    return host.ReadValue(absl::StrCat(folder, "/", name));
  };
  const std::pair<std::string, std::string> max =
      absl::StrSplit(read("cpu.max"), ' ');
  Tighten(Cores(max.first, max.second), limits.cores);
  Tighten(Cores(read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")),
          limits.cores);
  Tighten(Positive(read("memory.max")), limits.memory_bytes);
  Tighten(Positive(read("memory.limit_in_bytes")), limits.memory_bytes);
}

}  // namespace

CgroupLimits ReadCgroupLimits(const Host& host) {
  CgroupLimits limits;
  for (const std::string_view line :
       absl::StrSplit(host.ReadBytes("/proc/self/cgroup"), '\n')) {
    // "0::/path" in version 2, "4:cpu,cpuacct:/path" in version 1.
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::string mount =
        absl::StrCat("/sys/fs/cgroup", fields[1].empty() ? "" : "/", fields[1]);
    // A container often sees its own group at the mount's root, under a path
    // that does not exist there. Walking up finds that too.
    std::string path(absl::StripSuffix(fields[2], "/"));
    for (; !path.empty(); path = ParentFolder(path)) {
      ReadGroup(host, mount + path, limits);
    }
    ReadGroup(host, mount, limits);
  }
  return limits;
}

}  // namespace kerf::accel
