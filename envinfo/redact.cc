#include "envinfo/redact.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/host/host.h"
#include "base/text.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "re2/re2.h"

namespace kerf::envinfo {
namespace {

namespace protobuf = google::protobuf;

bool IsPartOfName(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || c == '~';
}

// Only where `home` starts a path and ends at a whole name.
std::string ShortenHome(std::string_view text, std::string_view home) {
  std::string result;
  size_t copied = 0;
  for (size_t at = text.find(home); at != text.npos;
       at = text.find(home, at + home.size())) {
    const size_t end = at + home.size();
    if ((at > 0 && IsPartOfName(text[at - 1])) ||
        (end < text.size() && IsPartOfName(text[end]))) {
      continue;
    }
    absl::StrAppend(&result, text.substr(copied, at - copied), "~");
    copied = end;
  }
  return absl::StrCat(result, text.substr(copied));
}

}  // namespace

std::string ShortenUrls(std::string_view text) {
  std::string result(text);
  if (!absl::StrContains(result, "://")) return result;
  // People do not escape passwords, so one may hold '/', '@', '?' or '#'.
  static const LazyRE2 kPassword = {R"(://[^/\s]*:\S*@)"};
  static const LazyRE2 kUser = {R"(://[^/\s]*@)"};
  static const LazyRE2 kQuery = {R"((://[^\s?#]*)[?#]\S*)"};
  static const LazyRE2 kMiddle = {R"((://[^/\s]+)/\S*/([^/\s]+))"};
  RE2::GlobalReplace(&result, *kPassword, "://");
  RE2::GlobalReplace(&result, *kUser, "://");
  RE2::GlobalReplace(&result, *kQuery, "\\1");
  RE2::GlobalReplace(&result, *kMiddle, "\\1/.../\\2");
  return result;
}

Redactor::Redactor(const Host& host) {
  // Hiding a shorter value, such as "1" or "false", would garble the report.
  constexpr size_t kShortestSecret = 6;
  static const LazyRE2 kSecretName = {
      "(?i)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIAL|AUTH|_PAT|_PWD|"
      "COOKIE)S?(_|$)"};
  for (const auto& [name, value] : host.Variables()) {
    if (name == "HOME" || name == "USERPROFILE") {
      for (std::string home : {value, host.RealPath(value)}) {
        while (home.ends_with('/')) home.pop_back();
        if (!home.empty()) homes_.push_back(home);
      }
    } else if (value.size() >= kShortestSecret && !name.ends_with("_SOCK") &&
               RE2::PartialMatch(name, *kSecretName)) {
      secrets_.push_back(value);
    }
  }
  // They are looked for in text, so they must be spelt as text.
  for (std::vector<std::string>* values : {&homes_, &secrets_}) {
    for (std::string& value : *values) value = AsText(value);
  }
  std::ranges::sort(secrets_, std::greater(),
                    [](const std::string& secret) { return secret.size(); });
}

std::string Redactor::Clean(std::string_view text) const {
  // Paths and variables stay bytes up to here, where they enter the report.
  std::string result = AsText(text);
  for (const std::string& secret : secrets_) {
    absl::StrReplaceAll({{secret, "[hidden]"}}, &result);
  }
  result = ShortenUrls(result);
  for (const std::string& home : homes_) result = ShortenHome(result, home);
  return result;
}

void Redactor::Clean(protobuf::Message& message) const {
  const protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const protobuf::FieldDescriptor* field : fields) {
    const bool is_string = field->cpp_type() == field->CPPTYPE_STRING;
    if (!is_string && field->cpp_type() != field->CPPTYPE_MESSAGE) continue;
    if (field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        if (is_string) {
          reflection.SetRepeatedString(
              &message, field, i,
              Clean(reflection.GetRepeatedString(message, field, i)));
        } else {
          Clean(*reflection.MutableRepeatedMessage(&message, field, i));
        }
      }
    } else if (is_string) {
      reflection.SetString(&message, field,
                           Clean(reflection.GetString(message, field)));
    } else {
      Clean(*reflection.MutableMessage(&message, field));
    }
  }
}

}  // namespace kerf::envinfo
