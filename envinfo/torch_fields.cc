#include "envinfo/torch_fields.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accel/devices.pb.h"
#include "base/host/host.h"
#include "envinfo/facts.h"
#include "envinfo/fields.h"
#include "envinfo/findings.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"
#include "envinfo/torch_build.h"

namespace kerf::envinfo {
namespace {

constexpr char kNotApplicable[] = "N/A";

std::string OrNotApplicable(const std::string& value) {
  return value.empty() ? kNotApplicable : value;
}

std::string PythonBool(bool value) { return value ? "True" : "False"; }

// What CUDA_MODULE_LOADING holds once torch has started CUDA: from 1.13 to 2.8
// torch sets it, if the user has not.
std::string ModuleLoading(const Host& host, const TorchBuild& torch) {
  const std::vector<int> release = Release(torch.version);
  const bool sets_it =
      release >= std::vector{1, 13} && release < std::vector{2, 9};
  return host.Variable("CUDA_MODULE_LOADING").value_or(sets_it ? "LAZY" : "");
}

}  // namespace

void FillTorch(const Host& host, const Facts& facts, Report& report) {
  for (const char* field :
       {"torch_version", "is_debug_build", "cuda_compiled_version",
        "is_cuda_available", "cuda_module_loading", "is_xpu_available",
        "hip_compiled_version", "hip_runtime_version", "miopen_runtime_version",
        "is_xnnpack_available", "rocm_compiled_version"}) {
    SetField(report, field, kNotApplicable);
  }
  if (!facts.torch) return;
  const TorchBuild& torch = *facts.torch;
  const bool hip = !torch.hip.empty();
  // `certain` if the build alone settles it.
  const auto fill = [&](std::string_view field, const std::string& guess,
                        bool certain) {
    const std::optional<std::string> said = facts.imported.Last(field);
    SetField(report, field, said.value_or(guess));
    if (!said && !certain) report.add_inferred_fields(field);
  };

  report.set_torch_version(torch.version);
  report.set_is_debug_build(OrNotApplicable(torch.debug));
  report.set_hip_compiled_version(OrNotApplicable(torch.hip));
  if (hip) {
    report.set_rocm_compiled_version(OrNotApplicable(torch.rocm));
    // For ROCm torch names the GPU itself, and does not ask nvidia-smi.
    SetField(report, "nvidia_gpu_models",
             facts.imported.Last("nvidia_gpu_models"));
  } else if (torch.cuda.empty()) {
    report.clear_cuda_compiled_version();
  } else {
    report.set_cuda_compiled_version(torch.cuda);
  }
  fill("is_cuda_available", PythonBool(CudaShouldWork(facts)),
       torch.IsCpuOnly());
  const bool gpu = report.is_cuda_available() == "True";
  fill("cuda_module_loading", gpu ? ModuleLoading(host, torch) : kNotApplicable,
       !gpu);
  fill("hip_runtime_version",
       hip && gpu ? torch.hip.substr(0, torch.hip.find('-')) : kNotApplicable,
       !hip || !gpu);
  fill("miopen_runtime_version", kNotApplicable, !hip || !gpu);
  fill("is_xpu_available",
       PythonBool(!torch.xpu.empty() &&
                  facts.xpu.state() == accel::Detection::READY),
       torch.xpu.empty());
  fill("is_xnnpack_available", OrNotApplicable(torch.xnnpack),
       !torch.xnnpack.empty());
}

}  // namespace kerf::envinfo
