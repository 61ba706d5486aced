#include "graph/pt2/archive.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/pt2/payloads.h"
#include "graph/pt2/zip.h"

namespace kerf::graph::pt2 {
namespace {

// What the names of the members tell.
struct Contents {
  std::vector<std::pair<std::string_view, size_t>> programs;  // Name, index.
  std::optional<size_t> version;
  bool compiled = false;
  bool pickle = false;
  bool script = false;
};

Contents List(const Zip& zip) {
  Contents contents;
  for (size_t i = 0; i < zip.names().size(); ++i) {
    std::string_view name = zip.names()[i];
    // torch puts everything in one folder, named after the file.
    if (!name.starts_with("models/") || name.starts_with("models/models/") ||
        !name.ends_with(".json")) {
      name.remove_prefix(name.find('/') + 1);
    }
    contents.compiled |= name.starts_with("data/aotinductor/");
    contents.pickle |= name == "data.pkl";
    contents.script |= name == "constants.pkl";
    if (name == "archive_version") {
      contents.version = i;
    } else if (name == "serialized_exported_program.json") {
      contents.programs.emplace_back("model", i);
    } else if (absl::ConsumePrefix(&name, "models/") &&
               absl::ConsumeSuffix(&name, ".json")) {
      contents.programs.emplace_back(name, i);
    }
  }
  return contents;
}

std::string_view WhatElse(const Contents& contents) {
  if (contents.compiled) {
    return "an AOTInductor package, which holds compiled code and no graph";
  }
  if (contents.script) return "a TorchScript archive, not an exported program";
  if (contents.pickle) {
    return "a torch.save checkpoint, which holds pickled objects and no graph";
  }
  return "a zip archive with no exported program in it";
}

}  // namespace

absl::StatusOr<Archive> ReadArchive(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const Zip zip, Zip::Open(path));
  const Contents contents = List(zip);
  if (contents.version) {
    KERF_ASSIGN_OR_RETURN(const std::string version,
                          zip.Read(*contents.version));
    if (absl::StripAsciiWhitespace(version) != "0") {
      return absl::UnimplementedError(absl::StrCat(
          ".pt2 archive version ", Printable(version, 20),
          " is unknown: Kerf reads version 0; look for a newer Kerf"));
    }
  }
  if (contents.programs.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        WhatElse(contents),
        "; save the model with torch.export.save(torch.export.export(model, "
        "inputs), \"model.pt2\")"));
  }
  auto program = std::ranges::find_if(
      contents.programs, [](const auto& p) { return p.first == "model"; });
  if (program == contents.programs.end()) program = contents.programs.begin();

  Archive archive;
  if (contents.programs.size() > 1) {
    archive.warnings.push_back(
        absl::StrCat("the archive holds ", contents.programs.size(),
                     " programs and only \"", Printable(program->first, 60),
                     "\" is read; save another alone to see it"));
  }
  KERF_ASSIGN_OR_RETURN(archive.program_json, zip.Read(program->second));
  KERF_ASSIGN_OR_RETURN(archive.shared, ReadSharedState(zip, program->first));
  return archive;
}

}  // namespace kerf::graph::pt2
