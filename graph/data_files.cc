#include "graph/data_files.h"

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "graph/graph.h"
#include "graph/walk.h"

namespace kerf::graph {

std::vector<std::string> WithDataFiles(
    const std::string& model, const std::set<std::string_view>& names) {
  namespace fs = std::filesystem;
  std::vector<fs::path> folders = {fs::path(model).parent_path()};
  if (std::error_code error; !names.empty() && fs::is_symlink(model, error)) {
    folders.push_back(fs::canonical(model, error).parent_path());
  }
  std::vector<std::string> files = {model};
  for (const fs::path& folder : folders) {
    for (const std::string_view name : names) {
      if (!name.empty()) files.push_back(folder / name);
    }
  }
  return files;
}

std::vector<std::string> WithDataFiles(const std::string& model,
                                       const Graph& graph) {
  std::set<std::string_view> names;
  for (const Graph* part : AllGraphs(graph)) {
    for (ValueId v = 0; v < part->num_values(); ++v) {
      if (const WeightRef* where = part->weight(v)) names.insert(where->file);
    }
  }
  return WithDataFiles(model, names);
}

std::string_view UnreadConstants(const Graph& graph) {
  for (const std::string& warning : graph.warnings()) {
    if (warning.starts_with(kUnreadConstants)) return warning;
  }
  return "";
}

}  // namespace kerf::graph
