#include "graph/pt2/payloads.h"

#include <simdjson.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/pt2/json.h"
#include "graph/pt2/zip.h"

namespace kerf::graph::pt2 {
namespace {

// `index` is the schema's PayloadConfig, whose files lie in `folder`.
void AddShared(const Json& index, std::string_view folder, const Zip& zip,
               SharedState& shared) {
  absl::flat_hash_map<std::string_view, std::vector<std::string>> in_file;
  index["config"].ForEachField([&](const Json& payload) {
    in_file[payload["path_name"].String()].emplace_back(payload.name());
  });
  for (size_t i = 0; i < zip.names().size(); ++i) {
    std::string_view file = zip.names()[i];
    if (!absl::ConsumePrefix(&file, folder)) continue;
    const auto found = in_file.find(file);
    // torch saves all fake or meta tensors of a dtype as one empty file.
    if (found != in_file.end() && found->second.size() > 1 && !zip.IsEmpty(i)) {
      shared.push_back(std::exchange(found->second, {}));
    }
  }
}

}  // namespace

absl::StatusOr<SharedState> ReadSharedState(const Zip& zip,
                                            std::string_view program) {
  SharedState shared;
  simdjson::dom::parser parser;
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string index =
        absl::StrCat("data/", kind, "/", program, "_", kind, "_config.json");
    const auto name = std::ranges::find_if(
        zip.names(), [&](std::string_view n) { return n.ends_with(index); });
    if (name == zip.names().end()) continue;
    KERF_ASSIGN_OR_RETURN(const std::string text,
                          zip.Read(name - zip.names().begin()));
    std::string mistake;
    simdjson::dom::element document;
    if (const auto error = parser.parse(text).get(document)) {
      mistake = simdjson::error_message(error);
    } else {
      AddShared(Json(document, "index", mistake),
                name->substr(0, name->rfind('/') + 1), zip, shared);
    }
    if (mistake.empty()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(*name, 100), " cannot be read: ", Printable(mistake, 200),
        "; save the model again"));
  }
  return shared;
}

}  // namespace kerf::graph::pt2
