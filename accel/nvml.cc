#include "accel/nvml.h"

#include <dlfcn.h>
#include <nvml.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "accel/accelerator.h"
#include "base/host/host.h"

// Calls a function of nvml.h, with its declared type. False if it fails, or if
// this driver is too old to have it.
#define KERF_NVML(library, function, ...) \
  Call<decltype(function)>(library, #function __VA_OPT__(, ) __VA_ARGS__)

namespace kerf::accel {
namespace {

template <typename Function, typename... Arguments>
bool Call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr && function(arguments...) == NVML_SUCCESS;
}

// The toolkit's stub answers nvmlInit with a banner on this process's stdout.
bool IsStub(void* library) {
  Dl_info info = {};
  return dladdr(dlsym(library, "nvmlInit_v2"), &info) != 0 &&
         absl::StrContains(RealHost().RealPath(info.dli_fname), "/stubs/");
}

NvmlDevice ReadDevice(void* library, nvmlDevice_t handle) {
  constexpr double kMilli = 1000;
  NvmlDevice device;
  std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> uuid = {};
  if (KERF_NVML(library, nvmlDeviceGetUUID, handle, uuid.data(), uuid.size())) {
    device.uuid = uuid.data();
  }
  Stats& stats = device.stats;
  const auto set_memory = [&](const auto& memory) {
    stats["memory_total_bytes"] = memory.total;
    stats["memory_used_bytes"] = memory.used;
    stats["memory_free_bytes"] = memory.free;
  };
  // The older call counts what the driver reserves as used; nvidia-smi does
  // not.
  if (nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
      KERF_NVML(library, nvmlDeviceGetMemoryInfo_v2, handle, &memory)) {
    set_memory(memory);
  } else if (nvmlMemory_t older = {};
             KERF_NVML(library, nvmlDeviceGetMemoryInfo, handle, &older)) {
    set_memory(older);
  }
  if (nvmlUtilization_t rates = {};
      KERF_NVML(library, nvmlDeviceGetUtilizationRates, handle, &rates)) {
    stats["utilization_percent"] = rates.gpu;
    stats["memory_utilization_percent"] = rates.memory;
  }
  unsigned value = 0;
  if (KERF_NVML(library, nvmlDeviceGetTemperature, handle, NVML_TEMPERATURE_GPU,
                &value)) {
    stats["temperature_celsius"] = value;
  }
  if (KERF_NVML(library, nvmlDeviceGetPowerUsage, handle, &value)) {
    stats["power_watts"] = value / kMilli;
  }
  if (KERF_NVML(library, nvmlDeviceGetEnforcedPowerLimit, handle, &value)) {
    stats["power_limit_watts"] = value / kMilli;
  }
  if (KERF_NVML(library, nvmlDeviceGetFanSpeed, handle, &value)) {
    stats["fan_percent"] = value;
  }
  return device;
}

NvmlGpu ReadGpu(void* library, nvmlDevice_t handle) {
  NvmlGpu gpu = {.device = ReadDevice(library, handle)};
  if (nvmlPciInfo_t pci = {};
      KERF_NVML(library, nvmlDeviceGetPciInfo_v3, handle, &pci)) {
    gpu.pci_address =
        absl::StrFormat("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
  }
  unsigned mode = 0;
  unsigned pending = 0;
  gpu.mig_enabled =
      KERF_NVML(library, nvmlDeviceGetMigMode, handle, &mode, &pending) &&
      mode == NVML_DEVICE_MIG_ENABLE;
  unsigned slots = 0;
  if (!gpu.mig_enabled ||
      !KERF_NVML(library, nvmlDeviceGetMaxMigDeviceCount, handle, &slots)) {
    return gpu;
  }
  for (unsigned slot = 0; slot < slots; ++slot) {
    if (nvmlDevice_t instance = {};
        KERF_NVML(library, nvmlDeviceGetMigDeviceHandleByIndex, handle, slot,
                  &instance)) {
      gpu.instances.push_back(ReadDevice(library, instance));
    }
  }
  return gpu;
}

}  // namespace

std::vector<NvmlGpu> QueryNvml(const std::string& library) {
  // RTLD_NODELETE: the library may have started threads of its own.
  const std::unique_ptr<void, int (*)(void*)> loaded(
      dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE), dlclose);
  void* const nvml = loaded.get();
  if (nvml == nullptr || IsStub(nvml) || !KERF_NVML(nvml, nvmlInit_v2))
    return {};
  std::vector<NvmlGpu> gpus;
  unsigned count = 0;
  if (!KERF_NVML(nvml, nvmlDeviceGetCount_v2, &count)) count = 0;
  for (unsigned index = 0; index < count; ++index) {
    if (nvmlDevice_t handle = {};
        KERF_NVML(nvml, nvmlDeviceGetHandleByIndex_v2, index, &handle)) {
      gpus.push_back(ReadGpu(nvml, handle));
    }
  }
  KERF_NVML(nvml, nvmlShutdown);
  return gpus;
}

}  // namespace kerf::accel
