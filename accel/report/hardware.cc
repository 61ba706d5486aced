#include "accel/report/hardware.h"

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "accel/accelerator.h"
#include "accel/devices.pb.h"
#include "accel/registry.h"
#include "accel/report/report.pb.h"
#include "base/status_macros.h"

namespace kerf::devices {
namespace {

AcceleratorEntry Describe(const accel::Accelerator& accelerator,
                          bool with_stats) {
  const accel::Detection detection = accelerator.Detect();
  AcceleratorEntry entry;
  entry.set_name(accelerator.name());
  entry.set_description(accelerator.description());
  entry.set_available(accel::IsAvailable(detection));
  entry.set_state(detection.state());
  entry.set_reason(detection.reason());
  *entry.mutable_devices() = detection.devices();
  if (!with_stats || !entry.available()) return entry;
  for (accel::DeviceInfo& device : *entry.mutable_devices()) {
    for (const auto& [name, value] :
         accelerator.DeviceStats({accelerator.name(), device.index()})
             .value_or(accel::Stats())) {
      accel::Reading& reading = *device.add_stats();
      reading.set_name(name);
      reading.set_value(value);
    }
  }
  return entry;
}

}  // namespace

void AddAccelerators(const accel::Registry& registry, bool with_stats,
                     Report& report) {
  for (const accel::Registration& registration : registry.List()) {
    AcceleratorEntry& entry = *report.add_accelerators();
    const auto accelerator = registry.Get(registration.name);
    if (accelerator.ok()) {
      entry = Describe(**accelerator, with_stats);
    } else {
      const accel::Detection failure = accel::MakeDetection(
          accel::Detection::NOT_USABLE, accelerator.status().message());
      entry.set_state(failure.state());
      entry.set_reason(failure.reason());
    }
    entry.set_name(registration.name);
    if (!registration.description.empty()) {
      entry.set_description(registration.description);
    }
  }
}

absl::Status AddSelection(const accel::Registry& registry,
                          std::string_view accelerator,
                          std::string_view devices, bool with_stats,
                          Report& report) {
  KERF_ASSIGN_OR_RETURN(const std::unique_ptr<accel::Accelerator> picked,
                        registry.Select(accelerator));
  KERF_ASSIGN_OR_RETURN(const std::vector<accel::Device> parallel,
                        picked->ParallelDevices(devices));
  const AcceleratorEntry all = Describe(*picked, with_stats);
  AcceleratorEntry& entry = *report.add_accelerators();
  entry = all;
  entry.clear_devices();
  for (const accel::Device& device : parallel) {
    report.add_parallel_devices(device.ToString());
    accel::DeviceInfo& info = *entry.add_devices();
    // An IPU count may exceed what is attached.
    if (device.index >= 0 && device.index < all.devices_size()) {
      info = all.devices(device.index);
    } else {
      info.set_name("not detected");
    }
    info.set_index(device.index);
  }
  return absl::OkStatus();
}

}  // namespace kerf::devices
