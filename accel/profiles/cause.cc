#include "accel/profiles/cause.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace kerf::accel {
namespace {

// By kind.
constexpr struct {
  std::string_view prefix, reason = prefix;
} kSpellings[] = {{"", "operator"},
                  {"opset"},
                  {"dtype"},
                  {"rank"},
                  {"shape"},
                  {"attr", "attribute"},
                  {"const", "constant_input"},
                  {"dim", "dynamic_shape"},
                  {"value"},
                  {"input", "signature"},
                  {"output", "signature"},
                  {"group"},
                  {"pinned"},
                  {"min_nodes"},
                  {"latency"},
                  {"weight_cap"},
                  {"shape_arithmetic"}};

}  // namespace

Cause Cause::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  // Two colons end an operator's domain.
  if (colon < text.size() && colon + 1 < text.size() &&
      text[colon + 1] != ':') {
    for (int kind = kOpset; kind <= kGroup; ++kind) {
      if (text.substr(0, colon) != kSpellings[kind].prefix) continue;
      return {static_cast<Kind>(kind), std::string(text.substr(colon + 1))};
    }
  }
  return {kOperator, std::string(text)};
}

std::string Cause::ToString() const {
  return absl::StrCat(kSpellings[kind].prefix,
                      kind == kOperator || subject.empty() ? "" : ":", subject);
}

std::string_view Cause::reason() const { return kSpellings[kind].reason; }

}  // namespace kerf::accel
