// How the installed torch was built, read from its files.

#ifndef KERF_ENVINFO_TORCH_BUILD_H_
#define KERF_ENVINFO_TORCH_BUILD_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/host/host.h"
#include "envinfo/packages.h"

namespace kerf::envinfo {

// An empty string is a fact that is unknown, or that torch has as None.
struct TorchBuild {
  std::string folder;  // Of the package; empty if only its metadata was found.
  std::string version;
  std::string debug;  // "True" or "False".
  std::string cuda;   // "12.8".
  std::string hip;
  std::string rocm;  // The SDK's version, which need not be HIP's.
  std::string xpu;
  std::string xnnpack;        // "True" or "False".
  std::string architectures;  // "sm_80 sm_90 compute_90".

  bool IsCpuOnly() const {
    return cuda.empty() && hip.empty() && xpu.empty() &&
           (!folder.empty() || version.ends_with("+cpu"));
  }
};

// Reads the assignments of torch/version.py, without running it.
TorchBuild ParseVersionFile(std::string_view source);

// The torch that Python would import from `path`, if any. `architectures` is
// left for FindArchitectures, which is slower.
std::optional<TorchBuild> FindTorch(const Host& host,
                                    std::span<const std::string> path,
                                    const Packages& packages);

// What torch.cuda.get_arch_list() returns is a string constant in
// libtorch_python: this finds it in that library's bytes.
std::string FindArchitectures(std::string_view library);

// Whether a GPU of `capability` (86 for 8.6) can run a build for those.
bool HasCodeFor(std::string_view architectures, int capability);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_TORCH_BUILD_H_
