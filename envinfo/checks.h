// The checks that Diagnose runs. Each gives at most one finding.

#ifndef KERF_ENVINFO_CHECKS_H_
#define KERF_ENVINFO_CHECKS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/host/host.h"
#include "envinfo/facts.h"
#include "envinfo/report.pb.h"

namespace kerf::envinfo {

using MaybeFinding = std::optional<Finding>;

inline Finding MakeFinding(std::string_view id, std::string_view summary,
                           const std::vector<std::string>& evidence,
                           std::string_view remedy) {
  Finding finding;
  finding.set_id(id);
  finding.set_summary(summary);
  finding.mutable_evidence()->Assign(evidence.begin(), evidence.end());
  finding.set_remedy(remedy);
  return finding;
}

// In gpu_checks.cc.
MaybeFinding CheckDriverHealth(const Facts& facts);
MaybeFinding CheckDriverVersion(const Facts& facts);
MaybeFinding CheckStubDriver(const Facts& facts);
MaybeFinding CheckMask(const Facts& facts);
MaybeFinding CheckCpuOnlyTorch(const Facts& facts);
MaybeFinding CheckArchitectures(const Facts& facts);

// In package_checks.cc.
MaybeFinding CheckCudaWheels(const Facts& facts);
MaybeFinding CheckCudnn(const Host& host, const Facts& facts);
MaybeFinding CheckOnnxRuntimes(const Facts& facts);
MaybeFinding CheckOnnxRuntimeCuda(const Host& host, const Facts& facts);
MaybeFinding CheckCompanion(const Host& host, const Facts& facts,
                            const std::string& name);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_CHECKS_H_
