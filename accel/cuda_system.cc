#include "accel/cuda_system.h"

#include <cuda_runtime_api.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "accel/devices.pb.h"
#include "accel/nvml.h"
#include "base/text.h"

namespace kerf::accel {
namespace {

// Also clears the thread's last error, which the caller's own checks would see.
std::string TakeError(cudaError_t error) {
  cudaGetLastError();
  return absl::StrCat(cudaGetErrorString(error), " (", cudaGetErrorName(error),
                      ")");
}

absl::Status Check(cudaError_t error, std::string_view call) {
  if (error == cudaSuccess) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(call, ": ", TakeError(error)));
}

CudaCensus::Error Classify(cudaError_t error) {
  switch (error) {
    case cudaErrorInsufficientDriver:
      return CudaCensus::Error::kInsufficientDriver;
    case cudaErrorStubLibrary:
      return CudaCensus::Error::kStubLibrary;
    case cudaErrorNoDevice:
      return CudaCensus::Error::kNoDevice;
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return CudaCensus::Error::kDriverMismatch;
    default:
      return CudaCensus::Error::kOther;
  }
}

DeviceInfo Describe(int index, const cudaDeviceProp& properties) {
  std::string uuid = absl::BytesToHexString(
      {properties.uuid.bytes, sizeof properties.uuid.bytes});
  for (const int position : {20, 16, 12, 8}) uuid.insert(position, "-");
  DeviceInfo device;
  device.set_index(index);
  device.set_name(AsText(properties.name));
  device.set_uuid("GPU-" + uuid);
  device.set_pci_address(
      absl::StrFormat("%04x:%02x:%02x.0", properties.pciDomainID,
                      properties.pciBusID, properties.pciDeviceID));
  device.set_capability(absl::StrCat(properties.major, ".", properties.minor));
  device.set_memory_bytes(properties.totalGlobalMem);
  device.set_cores(properties.multiProcessorCount);
  return device;
}

class Runtime final : public CudaSystem {
 public:
  CudaCensus Census() const override {
    CudaCensus census = {.runtime_version = CUDART_VERSION};
    cudaDriverGetVersion(&census.driver_version);
    int count = 0;  // Not written when there is no driver.
    cudaError_t error = cudaGetDeviceCount(&count);
    for (int index = 0; error == cudaSuccess && index < count; ++index) {
      cudaDeviceProp properties = {};
      error = cudaGetDeviceProperties(&properties, index);
      census.devices.push_back(Describe(index, properties));
    }
    if (error != cudaSuccess) {
      census.error = Classify(error);
      census.message = TakeError(error);
      census.devices.clear();
    }
    return census;
  }

  std::vector<NvmlGpu> ManagedGpus() const override { return QueryNvml(); }

  absl::Status SetDevice(int index) override {
    return Check(cudaSetDevice(index), "cudaSetDevice");
  }

  absl::Status Synchronize() override {
    return Check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }
};

}  // namespace

CudaSystem& RealCudaSystem() {
  static absl::NoDestructor<Runtime> runtime;
  return *runtime;
}

}  // namespace kerf::accel
