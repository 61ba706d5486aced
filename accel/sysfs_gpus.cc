#include "accel/sysfs_gpus.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/accelerator.h"
#include "accel/devices.pb.h"
#include "accel/pci.h"
#include "accel/registry.h"
#include "accel/visible_devices.h"
#include "base/host/host.h"
#include "base/text.h"

namespace kerf::accel {
namespace {

[[maybe_unused]] const bool kRocmRegistered =
    RegisterAtStartup({.name = "rocm",
                       .factory = DefaultFactory<RocmAccelerator>(),
                       .priority = 30,
                       .is_gpu = true});
[[maybe_unused]] const bool kXpuRegistered =
    RegisterAtStartup({.name = "xpu",
                       .factory = DefaultFactory<XpuAccelerator>(),
                       .priority = 20,
                       .is_gpu = true});

// What stands between a vendor's card and a program that computes on it.
struct Stack {
  PciVendor vendor;
  std::string maker;
  std::vector<std::string> drivers;
  std::vector<std::string> device_files;  // Besides each card's render node.
  std::string library;
  std::string library_package;
  std::vector<std::string> library_folders;
  std::vector<std::string> masks;  // Each applies to what the last one left.
};

bool HasLibrary(const Host& host, const Stack& stack) {
  std::vector<std::string> folders = stack.library_folders;
  for (std::string& folder : host.PathList("LD_LIBRARY_PATH")) {
    folders.push_back(std::move(folder));
  }
  folders.insert(
      folders.end(),
      {absl::StrCat("/usr/lib/", host.platform().machine, "-linux-gnu"),
       "/usr/lib64", "/usr/lib", "/usr/local/lib"});
  for (const std::string& folder : folders) {
    for (const std::string& name : host.List(folder)) {
      if (name.starts_with(stack.library)) return true;
    }
  }
  return false;
}

// Why a program cannot use `card`; "" if it can.
std::string Obstacle(const Host& host, const Stack& stack,
                     const PciDevice& card) {
  if (std::ranges::count(stack.drivers, card.driver) == 0) {
    return absl::StrCat(card.driver.empty()
                            ? "no kernel driver is bound"
                            : "its kernel driver is " + card.driver,
                        "; load ", absl::StrJoin(stack.drivers, " or "));
  }
  std::vector<std::string> files = stack.device_files;
  for (const std::string& node : host.List(card.folder + "/drm")) {
    if (node.starts_with("renderD")) files.push_back("/dev/dri/" + node);
  }
  for (const std::string& file : files) {
    const std::optional<FileInfo> info = host.Stat(file);
    if (!info) return file + " is missing; in a container, pass it in";
    if (!info->read_write) {
      return file + " may not be opened; join its group, usually render";
    }
  }
  return "";
}

void AddDevices(const Host& host, const Stack& stack,
                std::span<const PciDevice> cards, Detection& detection) {
  for (const PciDevice& card : cards) {
    DeviceInfo& device = *detection.add_devices();
    device.set_index(detection.devices_size() - 1);
    const std::string product = host.ReadValue(card.folder + "/product_name");
    device.set_name(product.empty()
                        ? absl::StrCat(stack.maker, " GPU [", card.id, "]")
                        : product);
    device.set_pci_address(card.address);
    if (int64_t bytes = 0; absl::SimpleAtoi(
            host.ReadValue(card.folder + "/mem_info_vram_total"), &bytes)) {
      device.set_memory_bytes(bytes);
    }
  }
}

Detection DetectStack(const Host& host, const Stack& stack) {
  const std::vector<PciDevice> cards = FindPciAccelerators(host, stack.vendor);
  if (cards.empty()) {
    return MakeDetection(
        Detection::NO_DEVICE,
        absl::StrCat("no ", stack.maker, " GPU on the PCI bus"));
  }
  const auto unusable = [&](Detection::State state, std::string_view why) {
    Detection detection =
        MakeDetection(state, absl::StrCat("present, not usable: ", why));
    AddDevices(host, stack, cards, detection);
    return detection;
  };
  std::vector<PciDevice> usable = cards;
  std::erase_if(usable, [&](const PciDevice& card) {
    return !Obstacle(host, stack, card).empty();
  });
  if (usable.empty()) {
    return unusable(
        cards[0].driver.empty() ? Detection::NO_DRIVER : Detection::NOT_USABLE,
        Obstacle(host, stack, cards[0]));
  }
  if (!HasLibrary(host, stack)) {
    return unusable(Detection::NOT_USABLE,
                    absl::StrCat(stack.library, " was not found; install ",
                                 stack.library_package));
  }
  for (const std::string& variable : stack.masks) {
    const std::string mask = host.Variable(variable).value_or("");
    // Runtimes differ on an empty mask, and sysfs does not have their UUIDs.
    if (mask.empty() || mask.starts_with("GPU-")) continue;
    std::vector<PciDevice> visible;
    for (const int index :
         VisibleGpus(mask, std::vector<GpuIds>(usable.size()))) {
      visible.push_back(usable[index]);
    }
    if (visible.empty()) {
      return unusable(Detection::HIDDEN,
                      absl::StrCat(variable, "=\"", Printable(mask, 200),
                                   "\" hides every GPU; unset it"));
    }
    usable = std::move(visible);
  }
  Detection detection = MakeDetection(Detection::READY);
  AddDevices(host, stack, usable, detection);
  return detection;
}

}  // namespace

Detection DetectRocm(const Host& host,
                     std::vector<std::string> library_folders) {
  library_folders.push_back(host.Variable("ROCM_PATH").value_or("/opt/rocm") +
                            "/lib");
  return DetectStack(host, {.vendor = PciVendor::kAmd,
                            .maker = "AMD",
                            .drivers = {"amdgpu"},
                            .device_files = {"/dev/kfd"},
                            .library = "libamdhip64.so",
                            .library_package = "ROCm, or set ROCM_PATH",
                            .library_folders = std::move(library_folders),
                            .masks = {"ROCR_VISIBLE_DEVICES",
                                      host.Variable("HIP_VISIBLE_DEVICES")
                                          ? "HIP_VISIBLE_DEVICES"
                                          : "CUDA_VISIBLE_DEVICES"}});
}

Detection DetectXpu(const Host& host,
                    std::vector<std::string> library_folders) {
  return DetectStack(host, {.vendor = PciVendor::kIntel,
                            .maker = "Intel",
                            .drivers = {"i915", "xe"},
                            .device_files = {},
                            .library = "libze_intel_gpu.so",
                            .library_package = "Intel's Level Zero GPU driver",
                            .library_folders = std::move(library_folders),
                            .masks = {}});
}

}  // namespace kerf::accel
