#include "envinfo/python.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/host/host.h"
#include "base/host/key_values.h"
#include "base/host/process.h"

namespace kerf::envinfo {
namespace {

// The scripts run on any Python from 2.7, since the broken ones are often old.
constexpr char kPrelude[] = R"py(
import sys
if sys.path and sys.path[0] == "":
    del sys.path[0]  # A platform.py in the current folder must not run.
import os
out = os.dup(1)
os.dup2(2, 1)
def say(key, value):
    text = "\0kerf:%s=%s\0" % (key, value)
    if not isinstance(text, bytes):
        text = text.encode("utf-8", "surrogateescape")
    os.write(out, text)
)py";

constexpr char kDescribe[] = R"py(
for folder in sys.path:
    say("path", folder)
say("prefix", sys.prefix)
say("executable", sys.executable)
say("python_version", "%s (%d-bit runtime)" % (
    sys.version.replace("\n", " "), sys.maxsize.bit_length() + 1))
import platform
if sys.platform.startswith("linux"):
    say("libc_version", "-".join(platform.libc_ver()))
say("python_platform", platform.platform())
os._exit(0)
)py";

constexpr char kImportTorch[] = R"py(
try:
    import faulthandler
    faulthandler.enable()
except ImportError:
    pass
say("step", "import torch")
try:
    import torch
except BaseException as error:
    absent = str(error) in ("No module named 'torch'", "No module named torch")
    say("absent" if absent else "error", "%s: %s" % (type(error).__name__, error))
    os._exit(0)
if getattr(torch, "__file__", None) is None and not hasattr(torch, "__version__"):
    say("absent", "a folder named torch that is not a package")
    os._exit(0)

def ask(key, expression):
    say("step", expression)
    try:
        value = eval(expression)
    except AttributeError:  # This torch is older than the question.
        return None
    except Exception as error:
        say("error", "%s: %s" % (type(error).__name__, error))
        say("failed_step", expression)
        return None
    if value is not None:
        say(key, value)
    return value

def config(label):
    for line in torch._C._show_config().split("\n"):
        if label in line:
            return line.split()[-1]

def xpu_details():
    from torch.utils import collect_env as c
    return "\n".join([
        "True", "XPU used to build PyTorch: %s" % torch.version.xpu,
        "Intel GPU driver version:", c.get_intel_gpu_driver_version(c.run),
        "Intel GPU models onboard:", c.get_intel_gpu_onboard(c.run),
        "Intel GPU models detected:", c.get_intel_gpu_detected(c.run)])

ask("file", "torch.__file__")
ask("version", "torch.__version__")
ask("debug", "torch.version.debug")
ask("cuda", "torch.version.cuda")
hip = ask("hip", "torch.version.hip")
ask("rocm", "torch.version.rocm")
ask("xpu", "torch.version.xpu")
ask("architectures", "torch._C._cuda_getArchFlags()")
ask("is_xnnpack_available",
    "__import__('torch.backends.xnnpack').backends.xnnpack.enabled"
    " if hasattr(torch._C, '_is_xnnpack_enabled') else None")
if ask("is_cuda_available", "torch.cuda.is_available()"):
    ask("initialized", "torch.cuda.init()")
    say("cuda_module_loading", os.environ.get("CUDA_MODULE_LOADING", ""))
    if hip:
        ask("nvidia_gpu_models", "'%s (%s)' % (torch.cuda.get_device_name(0),"
            " torch.cuda.get_device_properties(0).gcnArchName)")
if hip:
    ask("hip_runtime_version", "config('HIP Runtime')")
    ask("miopen_runtime_version", "config('MIOpen')")
if ask("is_xpu_available", "torch.xpu.is_available()"):
    ask("is_xpu_available", "xpu_details()")
if os.path.exists("/proc/self/maps"):
    for line in open("/proc/self/maps"):
        if "/libcudnn.so" in line:
            say("cudnn", line.split(None, 5)[5].strip())
say("done", "")
os._exit(0)  # Tearing torch down takes longer than all of the questions.
)py";

Command ScriptCommand(const std::string& python, std::string_view script) {
  if (python.empty()) return {};
  return {python, "-B", "-c", absl::StrCat(kPrelude, script)};
}

std::string PythonIn(const Host& host, const std::string& folder) {
  const std::string python = host.FindProgram(folder + "/python");
  return python.empty() ? host.FindProgram(folder + "/python3") : python;
}

std::string PythonOfEnvironment(const Host& host, const std::string& prefix) {
  for (const char* folder : {"/bin", "/Scripts", ""}) {
    std::string python = PythonIn(host, prefix + folder);
    if (!python.empty()) return python;
  }
  return "";
}

std::string ActivePython(const Host& host) {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = host.Variable(variable).value_or("");
    if (prefix.empty()) continue;
    std::string python = PythonOfEnvironment(host, prefix);
    if (!python.empty()) return python;
  }
  for (const std::string& folder : host.PathList("PATH")) {
    std::string python = PythonIn(host, folder);
    if (!python.empty()) return python;
  }
  return host.FindProgram("python3");
}

// `python` may be empty, or a link whose target is gone.
std::string GuessPrefix(const Host& host, const std::string& python) {
  if (python.empty()) {
    return host.Variable("VIRTUAL_ENV")
        .value_or(host.Variable("CONDA_PREFIX").value_or(""));
  }
  const std::string folder = host.RealPath(ParentFolder(python));
  const std::string name = BaseName(folder);
  return name == "bin" || name == "Scripts" ? ParentFolder(folder) : folder;
}

}  // namespace

absl::StatusOr<std::string> ChoosePython(const Host& host,
                                         const std::string& requested) {
  if (requested.empty()) return ActivePython(host);
  std::string python = host.FindProgram(requested);
  if (python.empty()) python = PythonOfEnvironment(host, requested);
  if (!python.empty()) return python;
  return absl::NotFoundError(absl::StrCat(
      "--python=", requested,
      host.Exists(requested) ? " is not executable and holds no bin/python"
                             : " does not exist",
      "; name an interpreter or an environment's folder"));
}

Command DescribePythonCommand(const std::string& python) {
  return ScriptCommand(python, kDescribe);
}

Command ImportTorchCommand(const std::string& python) {
  return ScriptCommand(python, kImportTorch);
}

Records::Records(std::string_view output) {
  std::vector<std::string_view> pieces = absl::StrSplit(output, '\0');
  pieces.pop_back();  // Not ended by a NUL, so cut short.
  for (std::string_view piece : pieces) {
    if (!absl::ConsumePrefix(&piece, "kerf:")) continue;
    std::pair<std::string, std::string> record =
        absl::StrSplit(piece, absl::MaxSplits('=', 1));
    values_[record.first].push_back(std::move(record.second));
  }
}

std::optional<std::string> Records::Last(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  return found->second.back();
}

std::vector<std::string> Records::All(std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::vector<std::string> SitePackages(const Host& host,
                                      const std::string& prefix) {
  std::vector<std::string> candidates = {prefix + "/Lib/site-packages"};
  for (const char* library : {"/local/lib", "/lib", "/lib64"}) {
    for (const std::string& name : host.List(prefix + library)) {
      if (!name.starts_with("python")) continue;
      for (const char* leaf : {"/site-packages", "/dist-packages"}) {
        candidates.push_back(absl::StrCat(prefix, library, "/", name, leaf));
      }
    }
  }
  std::vector<std::string> folders;
  for (const std::string& candidate : candidates) {
    std::string folder = host.RealPath(candidate);
    if (!folder.empty() && std::ranges::count(folders, folder) == 0) {
      folders.push_back(std::move(folder));
    }
  }
  return folders;
}

PythonLayout FindLayout(const Host& host, const std::string& python,
                        const Records& answer) {
  if (const std::optional<std::string> prefix = answer.Last("prefix")) {
    return {.prefix = *prefix, .path = answer.All("path")};
  }
  PythonLayout layout = {.prefix = GuessPrefix(host, python),
                         .path = host.PathList("PYTHONPATH")};
  if (layout.prefix.empty()) return layout;
  std::vector<std::string> prefixes = {layout.prefix};
  const KeyValues venv(host.ReadBytes(layout.prefix + "/pyvenv.cfg"), '=');
  if (venv.Get("include-system-site-packages") == "true") {
    prefixes.push_back(ParentFolder(venv.Get("home")));
  }
  for (const std::string& prefix : prefixes) {
    for (std::string& folder : SitePackages(host, prefix)) {
      layout.path.push_back(std::move(folder));
    }
  }
  return layout;
}

}  // namespace kerf::envinfo
