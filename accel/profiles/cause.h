// Public. What a set of nodes falls back for: all that one change would clear.
//
//   Cause::Parse("dim:batch") == Cause{Cause::kDimension, "batch"}

#ifndef KERF_ACCEL_PROFILES_CAUSE_H_
#define KERF_ACCEL_PROFILES_CAUSE_H_

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace kerf::accel {

struct Cause {
  enum Kind : uint8_t {
    kOperator,       // Erf, com.microsoft::Gelu
    kOpset,          // opset:Resize, or opset:ai.onnx for all
    kDType,          // dtype:Add:int64
    kRank,           // rank:Conv
    kShape,          // shape:Conv
    kAttribute,      // attr:Pad:mode
    kConstantInput,  // const:Conv:1
    kDimension,      // dim:N; dim:? for the unnamed ones; dim:* for all
    kValue,          // value:Pad:2
    kInput,          // input:Resize:1
    kOutput,         // output:MaxPool:1
    // These are of the plan, and of no rule.
    kGroup,  // group, group:Erf
    kPinned,
    kMinNodes,
    kLatency,
    kWeightCap,
    kShapeArithmetic,

  };

  Kind kind = kOperator;
  std::string subject;  // What follows the first colon.

  // Text of no other kind is an operator's name, so this cannot fail.
  static Cause Parse(std::string_view text);
  // As reports give it, and --assume_fixed takes it.
  std::string ToString() const;
  // As a report's fallbacks give it: "operator", "dynamic_shape".
  std::string_view reason() const;

  auto operator<=>(const Cause&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Cause& cause) {
    return H::combine(std::move(h), cause.kind, cause.subject);
  }
};

}  // namespace kerf::accel

#endif  // KERF_ACCEL_PROFILES_CAUSE_H_
