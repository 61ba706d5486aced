#include "envinfo/nvidia.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "accel/pci.h"
#include "accel/visible_devices.h"
#include "base/host/host.h"
#include "base/host/key_values.h"
#include "envinfo/fields.h"
#include "envinfo/probes.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

constexpr char kSmi[] = "nvidia-smi";
constexpr char kListing[] = "nvidia-smi -L";
constexpr char kQuery[] = "nvidia-smi --query-gpu";
// The banner says "KMD" from driver 610 on.
constexpr char kDriverInBanner[] = R"((?:Driver|KMD) Version: *(\d\S*))";

std::string SmiProgram(const Host& host) {
  if (host.platform().os != Os::kWindows) return kSmi;
  for (const std::string& path :
       {host.Variable("SYSTEMROOT").value_or("C:\\Windows") +
            "\\System32\\nvidia-smi.exe",
        host.Variable("PROGRAMFILES").value_or("C:\\Program Files") +
            "\\NVIDIA Corporation\\NVSMI\\nvidia-smi.exe"}) {
    if (host.Exists(path)) return path;
  }
  return kSmi;
}

std::vector<NvidiaGpu> GpusFromFiles(const Host& host) {
  std::vector<NvidiaGpu> gpus;
  for (const accel::PciDevice& card :
       accel::FindPciAccelerators(host, accel::PciVendor::kNvidia)) {
    const KeyValues facts(host.ReadValue(absl::StrCat(
        "/proc/driver/nvidia/gpus/", card.address, "/information")));
    const std::string model = facts.Get("Model");
    gpus.push_back({.name = model.empty()
                                ? absl::StrCat("NVIDIA GPU [", card.id, "]")
                                : model,
                    .ids = {.uuid = facts.Get("GPU UUID")}});
  }
  return gpus;
}

std::vector<NvidiaGpu> VisibleUnder(std::string_view mask,
                                    const std::vector<NvidiaGpu>& gpus,
                                    bool uuids_are_known) {
  if (!uuids_are_known &&
      (mask.starts_with("GPU-") || mask.starts_with("MIG-"))) {
    return gpus;
  }
  std::vector<accel::GpuIds> ids;
  for (const NvidiaGpu& gpu : gpus) ids.push_back(gpu.ids);
  std::vector<NvidiaGpu> visible;
  for (const int i : accel::VisibleGpus(mask, ids)) visible.push_back(gpus[i]);
  return visible;
}

}  // namespace

std::vector<NvidiaGpu> ParseGpus(std::string_view listing,
                                 std::string_view capabilities) {
  static const LazyRE2 kGpu = {R"(GPU \d+: (.*?)(?: \(UUID: (.*)\))?)"};
  static const LazyRE2 kInstance = {R"(MIG .*\(UUID: (.*)\))"};
  static const LazyRE2 kCapability = {R"((?:^|, *)(\d\d?)\.(\d)(?:,|$))"};
  std::vector<NvidiaGpu> gpus;
  for (const std::string& line : Lines(listing)) {
    std::string name;
    std::string uuid;
    if (RE2::FullMatch(line, *kGpu, &name, &uuid)) {
      gpus.push_back({.name = name, .ids = {.uuid = uuid}});
    } else if (!gpus.empty() && RE2::FullMatch(line, *kInstance, &uuid)) {
      gpus.back().ids.mig_uuids.push_back(uuid);
    }
  }
  // Both list the GPUs in NVML's order.
  const std::vector<std::string> rows = Lines(capabilities);
  for (size_t i = 0; i < rows.size() && i < gpus.size(); ++i) {
    int major = 0;
    int minor = 0;
    if (RE2::PartialMatch(rows[i], *kCapability, &major, &minor)) {
      gpus[i].capability = major * 10 + minor;
    }
  }
  return gpus;
}

std::vector<ProbeRequest> NvidiaProbes(const Host& host) {
  if (host.platform().os == Os::kMacOs) return {{"kextstat", {"kextstat"}}};
  const std::string smi = SmiProgram(host);
  return {{kSmi, {smi}},
          {kListing, {smi, "-L"}},
          {kQuery, {smi, "--query-gpu=compute_cap", "--format=csv,noheader"}}};
}

Nvidia ReadNvidia(const Host& host, const ProbeResults& probes) {
  Nvidia nvidia;
  nvidia.smi = Classify(kSmi, probes.Get(kSmi));
  nvidia.driver =
      probes.Match(kSmi, kDriverInBanner)
          .value_or(FirstMatch(host.ReadValue("/proc/driver/nvidia/version"),
                               R"(NVRM version:.*? (\d+\.[\d.]+))")
                        .value_or(""));
  const std::optional<std::string> listing = probes.Output(kListing);
  nvidia.gpus = listing
                    ? ParseGpus(*listing, probes.Output(kQuery).value_or(""))
                    : GpusFromFiles(host);
  nvidia.mask = host.Variable("CUDA_VISIBLE_DEVICES");
  nvidia.visible =
      nvidia.mask ? VisibleUnder(*nvidia.mask, nvidia.gpus, listing.has_value())
                  : nvidia.gpus;
  return nvidia;
}

void FillNvidia(const ProbeResults& probes, Report& report) {
  const std::optional<std::string> kext =
      probes.Match("kextstat", R"(com\.nvidia\.CUDA \((.*?)\))");
  SetField(report, "nvidia_driver_version",
           kext ? kext : probes.Match(kSmi, kDriverInBanner));
  std::optional<std::string> models = probes.Output(kListing);
  // A UUID would identify the machine.
  if (models) RE2::GlobalReplace(&*models, R"( \(UUID: .+?\))", "");
  SetField(report, "nvidia_gpu_models", models);
}

}  // namespace kerf::envinfo
