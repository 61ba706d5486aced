// A stand-in for libnvidia-ml.so.1, built against NVIDIA's header: one plain
// GPU and one with a MIG instance. Like an old driver, it lacks some functions.

#include <nvml.h>

#include <array>
#include <cstdio>

struct nvmlDevice_st {
  const char* uuid;
  unsigned bus;
  bool mig;
  unsigned long long memory;  // NOLINT(google-runtime-int): NVML's type.
};

namespace {

std::array<nvmlDevice_st, 2> gpus = {
    {{"GPU-aaaa", 0x3b, false, 1000}, {"GPU-bbbb", 0x5e, true, 2000}}};
nvmlDevice_st instance = {"MIG-cccc", 0x5e, false, 500};

}  // namespace

nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = gpus.size();
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index,
                                           nvmlDevice_t* device) {
  *device = &gpus[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid,
                               unsigned length) {
  std::snprintf(uuid, length, "%s", device->uuid);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  pci->bus = device->bus;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device,
                                     nvmlMemory_t* memory) {
  *memory = {
      .total = device->memory, .free = device->memory - 100, .used = 100};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device,
                                        nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_INVALID_ARGUMENT;
  if (device != gpus.data()) return NVML_ERROR_NOT_SUPPORTED;
  *memory = {.total = device->memory,
             .reserved = 30,
             .free = device->memory - 100,
             .used = 70};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device,
                                           nvmlUtilization_t* rates) {
  if (device != gpus.data()) return NVML_ERROR_NOT_SUPPORTED;
  *rates = {.gpu = 87, .memory = 12};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
  if (device == &instance) return NVML_ERROR_INVALID_ARGUMENT;
  *power = 71'500;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current,
                                  unsigned* pending) {
  if (!device->mig) return NVML_ERROR_NOT_SUPPORTED;
  *current = *pending = NVML_DEVICE_MIG_ENABLE;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t, unsigned* count) {
  *count = 7;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t, unsigned index,
                                                 nvmlDevice_t* found) {
  if (index != 2) return NVML_ERROR_NOT_FOUND;
  *found = &instance;
  return NVML_SUCCESS;
}
