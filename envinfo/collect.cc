#include "envinfo/collect.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "accel/devices.pb.h"
#include "accel/sysfs_gpus.h"
#include "base/host/host.h"
#include "base/host/process.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "envinfo/conda.h"
#include "envinfo/facts.h"
#include "envinfo/fields.h"
#include "envinfo/findings.h"
#include "envinfo/libraries.h"
#include "envinfo/nvidia.h"
#include "envinfo/packages.h"
#include "envinfo/probes.h"
#include "envinfo/python.h"
#include "envinfo/redact.h"
#include "envinfo/report.pb.h"
#include "envinfo/system.h"
#include "envinfo/torch_build.h"
#include "envinfo/torch_fields.h"

namespace kerf::envinfo {
namespace {

constexpr char kPython[] = "python";
constexpr char kImport[] = "import torch";
constexpr char kConda[] = "conda list";

// Whole names, never prefixes: CUDA_API_KEY must not get in.
constexpr char kPrintedVariables[] =
    "CONDA_PREFIX CUBLAS_WORKSPACE_CONFIG CUDA_DEVICE_ORDER CUDA_HOME "
    "CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_PATH CUDA_VISIBLE_DEVICES "
    "CUDNN_LIBRARY HIP_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION "
    "LD_LIBRARY_PATH "
    "LD_PRELOAD MKL_NUM_THREADS NCCL_DEBUG NCCL_IB_DISABLE NCCL_P2P_DISABLE "
    "NVIDIA_DRIVER_CAPABILITIES NVIDIA_TF32_OVERRIDE NVIDIA_VISIBLE_DEVICES "
    "OMP_NUM_THREADS ONEAPI_DEVICE_SELECTOR POPTORCH_IPU_MODEL PYTHONHOME "
    "PYTHONPATH ROCM_PATH ROCR_VISIBLE_DEVICES TORCH_CUDA_ARCH_LIST "
    "VIRTUAL_ENV "
    "ZE_AFFINITY_MASK";

void SetNamed(std::string_view name, std::string_view value, Named& named) {
  named.set_name(name);
  named.set_value(value);
}

// A conda environment's own Python is reported with that environment, as if it
// were active; any other with what `conda list` would show.
std::string CondaPrefixFor(const Host& host, const std::string& python) {
  const std::string own = FindLayout(host, python, Records()).prefix;
  return IsCondaPrefix(host, own) ? own : DefaultCondaPrefix(host);
}

std::vector<ProbeRequest> Requests(const Host& host, const std::string& python,
                                   bool deep) {
  // The slowest start first.
  std::vector<ProbeRequest> requests;
  if (deep) requests.push_back({kImport, ImportTorchCommand(python)});
  // With no conda-meta in sight, only conda itself knows what it would list.
  const std::string prefix = CondaPrefixFor(host, python);
  if (const std::string conda = FindConda(host);
      !conda.empty() && (deep || prefix.empty())) {
    Command list = {conda, "list"};
    if (!prefix.empty()) list.insert(list.end(), {"--prefix", prefix});
    requests.push_back({kConda, std::move(list)});
  }
  requests.push_back({kPython, DescribePythonCommand(python)});
  for (const auto& group :
       {NvidiaProbes(host), SystemProbes(host), LibraryProbes(host)}) {
    requests.insert(requests.end(), group.begin(), group.end());
  }
  return requests;
}

std::optional<TorchBuild> IdentifyTorch(const Host& host, const Facts& facts) {
  std::optional<TorchBuild> torch =
      FindTorch(host, facts.layout.path, facts.packages);
  // An import hook can put torch where no search of folders finds it.
  const Records& said = facts.imported;
  if (const std::optional<std::string> version = said.Last("version")) {
    if (!torch) torch.emplace();
    torch->version = *version;
    torch->folder = ParentFolder(said.Last("file").value_or(""));
    torch->debug = said.Last("debug").value_or(torch->debug);
    torch->cuda = said.Last("cuda").value_or(torch->cuda);
    torch->hip = said.Last("hip").value_or(torch->hip);
    torch->rocm = said.Last("rocm").value_or(torch->rocm);
    torch->xpu = said.Last("xpu").value_or(torch->xpu);
    torch->architectures = said.Last("architectures").value_or("");
  }
  if (torch && !torch->cuda.empty() && torch->architectures.empty() &&
      !facts.nvidia.gpus.empty()) {
    torch->architectures = FindArchitectures(host.ReadBytes(
        torch->folder + "/lib/libtorch_python.so", 128 * Host::kSmallFile));
  }
  return torch;
}

Facts Gather(const Host& host, const std::string& python,
             const ProbeResults& probes, const Libraries& libraries) {
  Facts facts;
  const Records answer(probes.Get(kPython).out);
  facts.python = python;
  facts.python_probe = Classify(kPython, probes.Get(kPython));
  facts.python_answered = answer.Last("prefix").has_value();
  facts.layout = FindLayout(host, python, answer);
  facts.packages = ListPackages(host, facts.layout.path);
  facts.import = probes.Get(kImport);
  facts.imported = Records(facts.import.out);
  facts.nvidia = ReadNvidia(host, probes);
  facts.torch = IdentifyTorch(host, facts);
  facts.stub_driver = libraries.StubDriver();
  facts.compat_driver = libraries.UsesCompatDriver();
  facts.cudnn =
      libraries.CudnnInstalls(facts.layout, facts.packages, facts.torch,
                              facts.imported.Last("cudnn").value_or(""));
  // A ROCm wheel brings its own runtime.
  std::vector<std::string> bundled;
  if (facts.torch) bundled.push_back(facts.torch->folder + "/lib");
  facts.rocm = accel::DetectRocm(host, bundled);
  facts.xpu = accel::DetectXpu(host, bundled);
  return facts;
}

void FillPython(const Host& host, const Facts& facts,
                const ProbeResults& probes, Report& report) {
  const Records answer(probes.Get(kPython).out);
  for (const char* field :
       {"python_version", "python_platform", "libc_version"}) {
    if (const auto value = answer.Last(field)) SetField(report, field, value);
  }
  if (!facts.python.empty()) {
    report.set_python_executable(
        answer.Last("executable").value_or(facts.python));
  }
  report.set_pip_version(report.python_version().starts_with("2.") ? "pip"
                                                                   : "pip3");
  std::vector<std::string> pins;
  for (const auto& [name, package] : facts.packages) {
    if (!IsRelevantToPip(package.Pin())) continue;
    pins.push_back(package.Pin());
    const std::string url = DirectUrl(host, package);
    // A conda package records the folder that it was built in.
    if (!url.empty() &&
        host.ReadValue(package.metadata_folder + "/INSTALLER") != "conda") {
      SetNamed(package.name, url, *report.add_package_sources());
    }
  }
  if (facts.python_answered || !facts.packages.empty()) {
    report.set_pip_packages(absl::StrJoin(pins, "\n"));
  }
}

void FillConda(const Host& host, const Facts& facts, const ProbeResults& probes,
               Report& report) {
  if (const std::optional<std::string> listing = probes.Output(kConda)) {
    report.set_conda_packages(RelevantCondaRows(*listing));
    return;
  }
  const std::string prefix = IsCondaPrefix(host, facts.layout.prefix)
                                 ? facts.layout.prefix
                                 : DefaultCondaPrefix(host);
  if (prefix.empty()) return;
  const bool in_use = !FindConda(host).empty() || host.Variable("CONDA_PREFIX");
  SetField(report, in_use ? "conda_packages" : "inactive_conda_packages",
           RelevantCondaRows(ListCondaPackages(host, prefix)));
}

void FillVariables(const Host& host, Report& report) {
  for (const std::string_view name : absl::StrSplit(kPrintedVariables, ' ')) {
    if (const auto value = host.Variable(std::string(name))) {
      SetNamed(name, *value, *report.add_variables());
    }
  }
  AllocatorConfig& config = *report.mutable_caching_allocator_config();
  for (int i = 0; i < AllocatorConfig::descriptor()->field_count(); ++i) {
    const std::string name(AllocatorConfig::descriptor()->field(i)->name());
    const std::string value = host.Variable(name).value_or("");
    if (!value.empty()) SetField(config, name, value);
  }
}

// `wanted` if torch was built for them, so that their absence is news.
void AddOtherGpus(std::string_view kind, const accel::Detection& detection,
                  bool wanted, Report& report) {
  const std::string state = detection.state() == accel::Detection::READY
                                ? "ready"
                                : detection.reason();
  for (const accel::DeviceInfo& device : detection.devices()) {
    SetNamed(absl::StrCat(kind, ":", device.index()),
             absl::StrCat(device.name(), ": ", state),
             *report.add_other_gpus());
  }
  if (wanted && detection.devices().empty()) {
    SetNamed(kind, "torch is built for it, but there is " + state,
             *report.add_other_gpus());
  }
}

// After redaction, since half of a secret would no longer be recognised.
void ShortenQuotations(Report& report) {
  constexpr size_t kLongest = 600;
  for (Probe& probe : *report.mutable_probes()) {
    probe.set_detail(Printable(probe.detail(), kLongest));
  }
  for (Finding& finding : *report.mutable_findings()) {
    for (std::string& line : *finding.mutable_evidence()) {
      line = Printable(line, kLongest);
    }
  }
}

}  // namespace

absl::StatusOr<Report> Collect(const Options& options) {
  return Collect(RealHost(), options);
}

absl::StatusOr<Report> Collect(const Host& host, const Options& options) {
  KERF_ASSIGN_OR_RETURN(const std::string python,
                        ChoosePython(host, options.python));
  const ProbeResults probes(host, Requests(host, python, options.deep),
                            options.timeout);
  const Libraries libraries(host, probes);
  const Facts facts = Gather(host, python, probes, libraries);

  Report report;
  report.set_schema_version(1);
  FillSystem(host, probes, report);
  FillNvidia(probes, report);
  SetField(report, "cudnn_version", libraries.CudnnField());
  FillPython(host, facts, probes, report);
  FillConda(host, facts, probes, report);
  FillTorch(host, facts, report);
  FillVariables(host, report);
  AddOtherGpus("rocm", facts.rocm, facts.torch && !facts.torch->hip.empty(),
               report);
  AddOtherGpus("xpu", facts.xpu, facts.torch && !facts.torch->xpu.empty(),
               report);
  report.mutable_cudnn_installs()->Assign(facts.cudnn.begin(),
                                          facts.cudnn.end());
  for (Probe& probe : probes.States()) *report.add_probes() = std::move(probe);
  for (Finding& finding : Diagnose(host, facts)) {
    *report.add_findings() = std::move(finding);
  }
  Redactor(host).Clean(report);
  ShortenQuotations(report);
  return report;
}

}  // namespace kerf::envinfo
