// What the files of a split are called.

#ifndef KERF_PARTITION_SPLIT_LAYOUT_H_
#define KERF_PARTITION_SPLIT_LAYOUT_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "base/output.h"

namespace kerf::split {

inline constexpr std::string_view kManifestFile = "manifest.json";

// "stage_007.onnx", padded so that `count` names sort in run order.
std::string StageFileName(size_t index, size_t count);
std::string DataFileName(std::string_view stage_file);

OutputFolder::Layout StagesLayout();

}  // namespace kerf::split

#endif  // KERF_PARTITION_SPLIT_LAYOUT_H_
