#include "accel/accelerator.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/device_setting.h"
#include "accel/devices.pb.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace kerf::accel {
namespace {

absl::Status Availability(std::string_view name, const Detection& detection) {
  if (IsAvailable(detection)) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(name, " is not available: ", detection.reason()));
}

}  // namespace

std::string Device::ToString() const {
  return absl::StrCat(accelerator, ":", index);
}

bool IsAvailable(const Detection& detection) {
  return detection.state() == Detection::READY ||
         detection.state() == Detection::EMULATED;
}

Detection MakeDetection(Detection::State state, std::string_view reason) {
  Detection detection;
  detection.set_state(state);
  // A reason may quote a path, or the error of an accelerator from outside
  // Kerf.
  detection.set_reason(AsText(reason));
  return detection;
}

absl::Status Accelerator::CheckAvailable() const {
  return Availability(name(), Detect());
}

int Accelerator::AutoDeviceCount() const {
  const Detection detection = Detect();
  return IsAvailable(detection) ? detection.devices_size() : 0;
}

absl::StatusOr<std::vector<int>> Accelerator::ParseDevices(
    std::string_view devices) const {
  const Detection detection = Detect();
  KERF_RETURN_IF_ERROR(Availability(name(), detection));
  return ParseDeviceIndices(devices, name(), detection.devices_size(),
                            AutoDeviceCount());
}

absl::StatusOr<std::vector<Device>> Accelerator::ParallelDevices(
    std::string_view devices) const {
  KERF_ASSIGN_OR_RETURN(const std::vector<int> indices, ParseDevices(devices));
  std::vector<Device> parallel;
  for (const int index : indices) parallel.push_back({name(), index});
  return parallel;
}

absl::Status Accelerator::SetUpDevice(const Device& device) {
  return CheckDevice(device);
}

absl::StatusOr<Stats> Accelerator::DeviceStats(const Device& device) const {
  KERF_RETURN_IF_ERROR(CheckDevice(device));
  return Stats();
}

absl::Status Accelerator::CheckDevice(const Device& device) const {
  if (device.accelerator != name()) {
    return absl::InvalidArgumentError(
        absl::StrCat(device.ToString(), " is not a device of ", name()));
  }
  const Detection detection = Detect();
  KERF_RETURN_IF_ERROR(Availability(name(), detection));
  if (device.index >= 0 && device.index < detection.devices_size()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no ", device.ToString(), ": ", name(), " has ",
                   Counted(detection.devices_size(), "device")));
}

}  // namespace kerf::accel
