#include "accel/ipu.h"

#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "accel/accelerator.h"
#include "accel/device_setting.h"
#include "accel/devices.pb.h"
#include "accel/pci.h"
#include "accel/registry.h"
#include "base/host/host.h"
#include "base/host/key_values.h"
#include "base/host/process.h"
#include "base/status_macros.h"

namespace kerf::accel {
namespace {

[[maybe_unused]] const bool kRegistered =
    RegisterAtStartup({.name = "ipu",
                       .factory = DefaultFactory<IpuAccelerator>(),
                       .priority = 50});

constexpr absl::Duration kToolTimeout = absl::Seconds(5);

// The variable that turns the emulator on, or "".
std::string EmulatorSwitch(const Host& host) {
  for (const char* name : {"POPTORCH_IPU_MODEL", "POPTORCH_SMALL_IPU_MODEL"}) {
    int value = 0;
    if (absl::SimpleAtoi(host.Variable(name).value_or(""), &value) &&
        value != 0) {
      return name;
    }
  }
  return "";
}

Detection DetectCards(const Host& host, const ProcessResult& inventory) {
  const std::string tool =
      inventory.succeeded() ? "lists none" : inventory.Describe();
  const std::vector<PciDevice> cards =
      FindPciAccelerators(host, PciVendor::kGraphcore);
  if (cards.empty()) {
    return MakeDetection(
        Detection::NO_DEVICE,
        absl::StrCat("no IPU on the PCI bus, and gc-inventory ", tool,
                     "; POPTORCH_IPU_MODEL=1 emulates one"));
  }
  Detection detection =
      cards[0].driver.empty()
          ? MakeDetection(Detection::NO_DRIVER,
                          "present, not usable: no kernel driver is bound; "
                          "install Graphcore's driver")
          : MakeDetection(Detection::NOT_USABLE,
                          absl::StrCat("present, not usable: gc-inventory ",
                                       tool, "; enable the Poplar SDK"));
  for (const PciDevice& card : cards) {
    DeviceInfo& device = *detection.add_devices();
    device.set_index(detection.devices_size() - 1);
    device.set_name(absl::StrCat("Graphcore IPU [", card.id, "]"));
    device.set_pci_address(card.address);
  }
  return detection;
}

}  // namespace

std::vector<DeviceInfo> ParseGcInventory(std::string_view output) {
  // A key that comes again starts the next device, whatever the framing.
  std::vector<std::map<std::string, std::string>> records(1);
  const KeyValues lines(output);
  for (const auto& [spelling, value] : lines.entries()) {
    const std::string key = absl::AsciiStrToLower(spelling);
    if (records.back().contains(key)) records.emplace_back();
    records.back()[key] = value;
  }
  std::vector<DeviceInfo> devices;
  for (auto& record : records) {
    if (record["target"] != "PCIe" && record["target"] != "Fabric") continue;
    DeviceInfo& device = devices.emplace_back();
    device.set_index(devices.size() - 1);
    device.set_name(absl::StripAsciiWhitespace(
        absl::StrCat("Graphcore IPU ", record["board type"])));
    if (record.contains("ipu architecture")) {
      device.set_capability(record["ipu architecture"]);
    }
    if (record["target"] == "PCIe" && record.contains("pci id")) {
      device.set_pci_address(record["pci id"]);
    }
  }
  return devices;
}

Detection IpuAccelerator::Detect() const {
  if (const std::string variable = EmulatorSwitch(host_); !variable.empty()) {
    Detection detection = MakeDetection(
        Detection::EMULATED,
        absl::StrCat(variable,
                     " selects the IPU Model, which runs on the CPU"));
    for (int index = 0; index < AutoDeviceCount(); ++index) {
      DeviceInfo& device = *detection.add_devices();
      device.set_index(index);
      device.set_name("IPU Model");
    }
    return detection;
  }
  const std::vector<Command> commands = {{"gc-inventory"}};
  const ProcessResult inventory = host_.Run(commands, kToolTimeout)[0];
  const std::vector<DeviceInfo> devices = ParseGcInventory(inventory.Text());
  if (!inventory.succeeded() || devices.empty()) {
    return DetectCards(host_, inventory);
  }
  Detection detection = MakeDetection(Detection::READY);
  detection.mutable_devices()->Assign(devices.begin(), devices.end());
  return detection;
}

absl::StatusOr<std::vector<int>> IpuAccelerator::ParseDevices(
    std::string_view devices) const {
  KERF_ASSIGN_OR_RETURN(const int count,
                        ParseDeviceCount(devices, name(), AutoDeviceCount()));
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace kerf::accel
