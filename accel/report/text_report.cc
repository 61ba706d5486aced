#include "accel/report/text_report.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "accel/devices.pb.h"
#include "accel/report/report.pb.h"
#include "base/style.h"
#include "base/text.h"

namespace kerf::devices {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string DeviceLine(const AcceleratorEntry& accelerator,
                       const accel::DeviceInfo& device) {
  std::vector<std::string> facts = {device.name()};
  if (device.has_capability()) facts.push_back(device.capability());
  if (device.has_cores()) {
    facts.push_back(Counted(device.cores(), accelerator.name() == "cuda"
                                                ? "multiprocessor"
                                                : "core"));
  }
  if (device.has_memory_bytes())
    facts.push_back(HumanBytes(device.memory_bytes()));
  if (device.has_pci_address()) facts.push_back(device.pci_address());
  if (device.has_uuid()) facts.push_back(device.uuid());
  return absl::StrCat(accelerator.name(), ":", device.index(), "  ",
                      absl::StrJoin(facts, ", "));
}

Rows AcceleratorRows(const Report& report) {
  Rows rows;
  for (const AcceleratorEntry& entry : report.accelerators()) {
    rows.push_back(
        {entry.name(), entry.available() ? "available" : "not available",
         entry.reason().empty() ? entry.description() : entry.reason()});
    for (const accel::DeviceInfo& device : entry.devices()) {
      rows.push_back({"", "", DeviceLine(entry, device)});
      if (!device.features().empty()) {
        rows.push_back({"", "", "  " + absl::StrJoin(device.features(), " ")});
      }
      for (const accel::Reading& reading : device.stats()) {
        rows.push_back({"", "",
                        absl::StrCat("  ", reading.name(), " ",
                                     reading.name().ends_with("_bytes")
                                         ? HumanBytes(reading.value())
                                         : absl::StrCat(reading.value()))});
      }
    }
  }
  return rows;
}

Rows BackendRows(const Report& report) {
  Rows rows;
  for (const BackendEntry& entry : report.backends()) {
    rows.push_back({entry.name(), entry.dialect(),
                    Counted(entry.operator_count(), "operator"),
                    entry.description()});
  }
  return rows;
}

Rows OperatorRows(const Report& report) {
  Rows rows;
  for (const OperatorEntry& entry : report.operators()) {
    const char* const takes = entry.rules().empty() ? "yes" : "yes, if";
    std::vector<std::string> lines(entry.rules().begin(), entry.rules().end());
    for (const std::string& text : entry.caveats()) {
      lines.push_back("caveat: " + text);
    }
    for (const std::string& text : entry.notes())
      lines.push_back("note: " + text);
    std::vector<std::string> start = {entry.op(), entry.backend(),
                                      entry.supported() ? takes : "no"};
    if (lines.empty()) lines.emplace_back();
    for (std::string& line : lines) {
      rows.push_back(std::exchange(start, {"", "", ""}));
      rows.back().push_back(std::move(line));
    }
  }
  return rows;
}

}  // namespace

std::string ToText(const Report& report, const Style& style) {
  std::vector<std::string> sections;
  const auto add = [&](const char* title, Rows rows) {
    if (rows.empty()) return;
    for (auto& row : rows) {
      for (std::string& cell : row) cell = Printable(cell);
    }
    sections.push_back(absl::StrCat(style.Bold(title), "\n", TextTable(rows)));
  };
  if (!report.parallel_devices().empty()) {
    sections.push_back(absl::StrCat(
        style.Bold("Selected: "),
        Printable(absl::StrJoin(report.parallel_devices(), ", ")), "\n"));
  }
  add("Accelerators", AcceleratorRows(report));
  add("Back ends", BackendRows(report));
  add("Operators", OperatorRows(report));
  return absl::StrJoin(sections, "\n");
}

}  // namespace kerf::devices
