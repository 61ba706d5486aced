// The text that `python -m torch.utils.collect_env` prints, in both directions.

#ifndef KERF_ENVINFO_TORCH_LAYOUT_H_
#define KERF_ENVINFO_TORCH_LAYOUT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "envinfo/report.pb.h"

namespace kerf::envinfo {

// torch's fields as the report's version of torch prints them. Values are not
// escaped.
std::string ToTorchLayout(const Report& report);

// Reads that text as people paste it: from any version of torch or vLLM, among
// other text, indented, quoted, fenced, wrapped or double-spaced. Fails if
// there is no report, or several, or if it is all on one line. What stands for
// None ("Could not collect", "No CUDA") leaves a field absent.
absl::StatusOr<Report> ParseTorchLayout(std::string_view text);

}  // namespace kerf::envinfo

#endif  // KERF_ENVINFO_TORCH_LAYOUT_H_
