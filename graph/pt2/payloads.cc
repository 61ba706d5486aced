#include "graph/pt2/payloads.h"

#include <simdjson.h>

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "graph/pt2/json.h"
#include "graph/pt2/zip.h"

namespace kerf::graph::pt2 {
namespace {

bool IsIndex(std::string_view member) {
  return (member.ends_with("_weights_config.json") &&
          absl::StrContains(member, "data/weights/")) ||
         (member.ends_with("_constants_config.json") &&
          absl::StrContains(member, "data/constants/"));
}

// `index` is the schema's PayloadConfig.
void AddShared(const Json& index, SharedState& shared) {
  struct Storage {
    std::vector<std::string> names;
    bool left_out = false;
  };
  std::map<std::string_view, Storage> storages;
  index["config"].ForEachField([&](const Json& payload) {
    Storage& storage = storages[payload["path_name"].String()];
    storage.names.emplace_back(payload.name());
    const Json device = payload["tensor_meta"]["device"]["type"];
    storage.left_out |= payload["is_param"].Bool() ||
                        (device.present() && device.String() == "meta");
  });
  for (auto& [file, storage] : storages) {
    if (storage.left_out || storage.names.size() < 2) continue;
    shared.push_back(std::move(storage.names));
  }
}

}  // namespace

absl::StatusOr<SharedState> ReadSharedState(const std::string& path) {
  KERF_ASSIGN_OR_RETURN(const Zip zip, Zip::Open(path));
  SharedState shared;
  simdjson::dom::parser parser;
  for (size_t i = 0; i < zip.names().size(); ++i) {
    if (!IsIndex(zip.names()[i])) continue;
    KERF_ASSIGN_OR_RETURN(const std::string text, zip.Read(i));
    std::string mistake;
    simdjson::dom::element document;
    if (const auto error = parser.parse(text).get(document)) {
      mistake = simdjson::error_message(error);
    } else {
      AddShared(Json(document, "index", mistake), shared);
    }
    if (mistake.empty()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(Printable(zip.names()[i], 100), " cannot be read: ",
                     Printable(mistake, 200), "; save the model again"));
  }
  return shared;
}

}  // namespace kerf::graph::pt2
