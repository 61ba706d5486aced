#include "envinfo/diff.h"

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/proto_io.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "envinfo/fields.h"
#include "envinfo/packages.h"
#include "envinfo/report.pb.h"
#include "envinfo/strings.h"
#include "envinfo/torch_layout.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/json/json.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

// A field's values by item; a plain field has one, named "".
using Items = std::map<std::string, std::string>;

std::vector<std::string> TidyLines(std::string_view text) {
  std::vector<std::string> lines = Lines(text);
  for (std::string& line : lines) absl::RemoveExtraAsciiWhitespace(&line);
  return lines;
}

// Splits each line by `pattern`, whose groups are a key and a value. A repeated
// key gathers its values, and a line that has none was wrapped.
Items SplitLines(std::string_view text, const RE2& pattern, bool are_packages) {
  Items items;
  std::string key;
  for (const std::string& line : TidyLines(text)) {
    if (line.starts_with("---")) continue;  // Between Windows' processors.
    std::string part;
    const bool has_key = RE2::FullMatch(line, pattern, &key, &part);
    // These change from one moment to the next.
    if (absl::StrContains(key, "scaling MHz") || key == "CPU MHz" ||
        key == "BogoMIPS" || key == "CurrentClockSpeed") {
      continue;
    }
    std::string& value = items[are_packages ? CanonicalName(key) : key];
    if (!value.empty()) value += has_key ? "; " : " ";
    value += has_key ? part : line;
  }
  return items;
}

Items ItemsOf(const Report& report, std::string_view field) {
  Items items;
  if (field == "caching_allocator_config") {
    for (int i = 0; i < AllocatorConfig::descriptor()->field_count(); ++i) {
      const std::string name(AllocatorConfig::descriptor()->field(i)->name());
      if (auto value = GetField(report.caching_allocator_config(), name)) {
        items[name] = *std::move(value);
      }
    }
  } else if (field == "variables") {
    for (const Named& variable : report.variables()) {
      items[variable.name()] = variable.value();
    }
  } else if (field == "findings") {
    for (const Finding& finding : report.findings()) {
      items[finding.id()] = finding.summary();
    }
  } else if (const std::optional<std::string> text = GetField(report, field)) {
    // Older pips gave "name (1.0)" and "name 1.0", and older Windows "Key=1".
    static const LazyRE2 kPip = {R"(([^\s=]+)(?:==| |$)\(?(.*?)\)?)"};
    static const LazyRE2 kConda = {R"((\S+) ?(.*))"};
    static const LazyRE2 kCpu = {R"(([^:=]+?) ?[:=] ?(.*))"};
    if (field == "pip_packages") return SplitLines(*text, *kPip, true);
    if (field == "conda_packages") return SplitLines(*text, *kConda, true);
    if (field == "cpu_info") return SplitLines(*text, *kCpu, false);
    items[""] = absl::StrJoin(TidyLines(*text), "\n");
  }
  return items;
}

void CompareField(const Report& a, const Report& b, std::string_view field,
                  Diff& diff) {
  std::map<std::string, Difference> by_item;
  for (const auto& [item, value] : ItemsOf(a, field))
    by_item[item].set_a(value);
  for (const auto& [item, value] : ItemsOf(b, field))
    by_item[item].set_b(value);
  for (auto& [item, difference] : by_item) {
    if (difference.has_a() == difference.has_b() &&
        difference.a() == difference.b()) {
      continue;
    }
    difference.set_field(field);
    difference.set_item(item);
    *diff.add_differences() = std::move(difference);
  }
}

// All of `text` if it is JSON, or the report in it if one was pasted among
// other lines; else empty.
std::string_view JsonIn(std::string_view text) {
  if (text.starts_with('{')) return text;
  const size_t start = text.find("\n{");
  if (start == text.npos || absl::StrContains(text, "PyTorch version"))
    return "";
  text.remove_prefix(start + 1);
  return text.substr(0, text.rfind('}') + 1);
}

// What is left of `report` in torch's text, which hides a few values.
Report AsPrinted(const Report& report) {
  // A textproto's escapes can spell any byte.
  return ParseTorchLayout(AsText(ToTorchLayout(report))).value_or(report);
}

}  // namespace

absl::StatusOr<Report> ParseReport(std::string_view text,
                                   std::string_view source) {
  text = absl::StripAsciiWhitespace(text);
  Report report;
  if (const std::string_view json = JsonIn(text); !json.empty()) {
    // A later version may add fields.
    google::protobuf::json::ParseOptions options;
    options.ignore_unknown_fields = true;
    if (!google::protobuf::json::JsonStringToMessage(json, &report, options)
             .ok()) {
      KERF_RETURN_IF_ERROR(ParseJsonOrTextproto(json, source, report));
    }
  } else if (text.starts_with("schema_version:")) {
    KERF_RETURN_IF_ERROR(ParseTextproto(text, source, report));
  } else {
    absl::StatusOr<Report> pasted = ParseTorchLayout(text);
    if (pasted.ok()) return pasted;
    return absl::InvalidArgumentError(
        absl::StrCat(source, " ", pasted.status().message()));
  }
  if (report.has_torch_version()) return report;
  return absl::InvalidArgumentError(
      absl::StrCat(source, " is not an environment report, since it has no ",
                   "torch_version; make one with kerf envinfo --format=json"));
}

Diff Compare(const Report& a, const Report& b) {
  const bool both_from_kerf = a.schema_version() > 0 && b.schema_version() > 0;
  const Report left = both_from_kerf ? a : AsPrinted(a);
  const Report right = both_from_kerf ? b : AsPrinted(b);
  Diff diff;
  diff.set_schema_version(1);
  for (int number = Report::kTorchVersionFieldNumber;
       number <= Report::kCpuInfoFieldNumber; ++number) {
    CompareField(left, right,
                 Report::descriptor()->FindFieldByNumber(number)->name(), diff);
  }
  // A report from before this field says nothing about it.
  if (a.has_rocm_compiled_version() && b.has_rocm_compiled_version()) {
    CompareField(a, b, "rocm_compiled_version", diff);
  }
  CompareField(left, right, "variables", diff);
  CompareField(left, right, "findings", diff);
  return diff;
}

}  // namespace kerf::envinfo
