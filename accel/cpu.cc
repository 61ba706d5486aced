#include "accel/cpu.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "accel/accelerator.h"
#include "accel/cgroups.h"
#include "accel/device_setting.h"
#include "accel/devices.pb.h"
#include "accel/registry.h"
#include "base/host/host.h"
#include "base/host/key_values.h"
#include "base/status_macros.h"

namespace kerf::accel {
namespace {

[[maybe_unused]] const bool kRegistered =
    RegisterAtStartup({.name = "cpu",
                       .factory = DefaultFactory<CpuAccelerator>(),
                       .priority = 0});

// Those that numerical kernels dispatch on, as Linux spells them.
constexpr auto kVectorExtensions = std::to_array<std::string_view>(
    {"sse4_2",      "avx",         "avx2",     "fma",      "f16c",
     "avx_vnni",    "avx512f",     "avx512bw", "avx512vl", "avx512_vnni",
     "avx512_bf16", "avx512_fp16", "amx_tile", "amx_int8", "amx_bf16",
     "amx_fp16",    "neon",        "asimd",    "asimdhp",  "asimddp",
     "i8mm",        "bf16",        "sve",      "sve2",     "sme",
     "sme2"});

std::optional<int64_t> MemoryBytes(const KeyValues& meminfo,
                                   std::string_view key) {
  uint64_t kib = 0;
  if (!absl::SimpleAtoi(absl::StripSuffix(meminfo.Get(key), "kB"), &kib)) {
    return std::nullopt;
  }
  return kib * 1024;
}

}  // namespace

Detection CpuAccelerator::Detect() const {
  // The first processor's block is enough, and Linux is slow to make the rest.
  constexpr int kFirstBlock = 1 << 13;
  const KeyValues cpuinfo(host_.ReadText("/proc/cpuinfo", kFirstBlock));
  const Platform platform = host_.platform();
  const CgroupLimits limits = ReadCgroupLimits(host_);

  Detection detection = MakeDetection(Detection::READY);
  DeviceInfo& device = *detection.add_devices();
  const std::string model = cpuinfo.Get("model name");
  device.set_name(model.empty() ? platform.machine : model);
  device.set_capability(platform.machine);
  device.set_cores(std::min<int64_t>(
      platform.allowed_cpus, limits.cores.value_or(platform.allowed_cpus)));
  const KeyValues meminfo(host_.ReadValue("/proc/meminfo"));
  if (const std::optional<int64_t> total = MemoryBytes(meminfo, "MemTotal")) {
    device.set_memory_bytes(
        std::min(*total, limits.memory_bytes.value_or(*total)));
  }
  const std::vector<std::string> flags =
      absl::StrSplit(cpuinfo.Get("flags") + " " + cpuinfo.Get("Features"), ' ');
  for (const std::string_view extension : kVectorExtensions) {
    if (std::ranges::count(flags, extension) > 0)
      device.add_features(extension);
  }
  return detection;
}

absl::StatusOr<std::vector<int>> CpuAccelerator::ParseDevices(
    std::string_view devices) const {
  KERF_ASSIGN_OR_RETURN(const int processes,
                        ParseDeviceCount(devices, name(), AutoDeviceCount()));
  return std::vector<int>(processes, 0);
}

absl::StatusOr<Stats> CpuAccelerator::DeviceStats(const Device& device) const {
  KERF_RETURN_IF_ERROR(CheckDevice(device));
  Stats stats;
  const KeyValues meminfo(host_.ReadValue("/proc/meminfo"));
  for (const auto& [key, name] :
       {std::pair("MemTotal", "memory_total_bytes"),
        std::pair("MemAvailable", "memory_free_bytes"),
        std::pair("SwapTotal", "swap_total_bytes"),
        std::pair("SwapFree", "swap_free_bytes")}) {
    if (const auto bytes = MemoryBytes(meminfo, key)) stats[name] = *bytes;
  }
  const std::string loads = host_.ReadValue("/proc/loadavg");
  if (double load = 0;
      absl::SimpleAtod(loads.substr(0, loads.find(' ')), &load)) {
    stats["load_average"] = load;
  }
  return stats;
}

}  // namespace kerf::accel
