#include "envinfo/findings.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "accel/devices.pb.h"
#include "base/host/host.h"
#include "base/host/process.h"
#include "envinfo/checks.h"
#include "envinfo/facts.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"

namespace kerf::envinfo {
namespace {

MaybeFinding CheckPython(const Facts& facts) {
  if (facts.python.empty() || facts.python_answered) return std::nullopt;
  const std::string& detail = facts.python_probe.detail();
  return MakeFinding(
      "python_broken",
      "Python did not answer, so its packages were found from its folders",
      {absl::StrCat(facts.python, " ",
                    detail.empty() ? "does not behave like Python" : detail)},
      "run it to see why, and check PYTHONHOME and any .pth files; or name "
      "another with --python");
}

MaybeFinding CheckImport(const Facts& facts) {
  const Records& said = facts.imported;
  const std::optional<std::string> step = said.Last("step");
  if (!step || (said.Last("absent") && !facts.torch)) return std::nullopt;
  const std::string remedy =
      "reinstall torch in a fresh environment; if it still fails, try with "
      "LD_LIBRARY_PATH and LD_PRELOAD unset";
  if (facts.import.end == ProcessResult::End::kTimedOut) {
    return MakeFinding("torch_import_timeout",
                       *step + " did not finish in time",
                       {"Python " + facts.import.Describe()},
                       "try a longer --timeout; a first import from a network "
                       "disk is slow, and a stuck driver hangs for good");
  }
  const std::optional<std::string> error =
      said.Last("error") ? said.Last("error") : said.Last("absent");
  if (facts.import.succeeded() && error) {
    return MakeFinding("torch_import_error",
                       said.Last("failed_step").value_or(*step) + " fails",
                       {*error}, remedy);
  }
  if (said.Last("done")) return std::nullopt;
  std::vector<std::string> evidence = {"Python " + facts.import.Describe()};
  // faulthandler prints the innermost frame first.
  if (auto frame = FirstMatch(facts.import.err, R"((File ".*", line .*))")) {
    evidence.push_back(*std::move(frame));
  }
  return MakeFinding("torch_import_crash", *step + " crashes", evidence,
                     remedy);
}

MaybeFinding CheckMinidumps(const Host& host) {
  const std::string folder = "/tmp/pytorch_crashes";
  std::optional<std::pair<absl::Time, std::string>> newest;
  for (const std::string& name : host.List(folder)) {
    const std::string path = absl::StrCat(folder, "/", name);
    const std::optional<FileInfo> info = host.Stat(path);
    if (!info || info->is_directory) continue;
    if (!newest || info->changed >= newest->first)
      newest = {info->changed, path};
  }
  if (!newest) return std::nullopt;
  return MakeFinding(
      "crash_minidump", "PyTorch has crashed here and left a minidump",
      {absl::StrCat(newest->second, ", written ",
                    absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", newest->first,
                                     absl::UTCTimeZone()))},
      "attach it to your bug report if it is related, bearing in mind that it "
      "holds process memory; delete it if not");
}

}  // namespace

std::vector<Finding> Diagnose(const Host& host, const Facts& facts) {
  std::vector<Finding> findings;
  for (const MaybeFinding& finding :
       {CheckPython(facts), CheckImport(facts), CheckDriverHealth(facts),
        CheckDriverVersion(facts), CheckStubDriver(facts), CheckMask(facts),
        CheckCpuOnlyTorch(facts), CheckArchitectures(facts),
        CheckCompanion(host, facts, "torchvision"),
        CheckCompanion(host, facts, "torchaudio"), CheckCudaWheels(facts),
        CheckOnnxRuntimes(facts), CheckOnnxRuntimeCuda(host, facts),
        CheckCudnn(host, facts), CheckMinidumps(host)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

bool CudaShouldWork(const Facts& facts) {
  if (!facts.torch) return false;
  if (!facts.torch->hip.empty()) {
    return facts.rocm.state() == accel::Detection::READY;
  }
  const MaybeFinding health = CheckDriverHealth(facts);
  const bool stub_is_loaded =
      facts.stub_driver && !facts.stub_driver->ends_with(".so");
  return !facts.torch->cuda.empty() && !facts.nvidia.visible.empty() &&
         (!health || health->id() == "gpu_error") &&
         !CheckDriverVersion(facts) && !stub_is_loaded;
}

}  // namespace kerf::envinfo
