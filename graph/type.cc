#include "graph/type.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "base/text.h"
#include "graph/scanner.h"

namespace kerf::graph {
namespace {

struct DTypeInfo {
  std::string_view name;
  int bits;
};

// Indexed by DType.
constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {"?", 0},
    {"float32", 32},
    {"uint8", 8},
    {"int8", 8},
    {"uint16", 16},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"string", 0},
    {"bool", 8},
    {"float16", 16},
    {"float64", 64},
    {"uint32", 32},
    {"uint64", 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16},
    {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8},
    {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4e2m1", 4},
    {"float8e8m0", 8},
    {"uint2", 2},
    {"int2", 2},
    {"float6e2m3", 6},
    {"float6e3m2", 6},
});
static_assert(kDTypes.size() == static_cast<size_t>(DType::kFloat6E3M2) + 1);

// Indexed by Type::Kind.
constexpr auto kKinds = std::to_array<std::string_view>(
    {"tensor", "sparse", "sequence", "optional", "optional_sequence", "map",
     "tuple", "scalar"});

std::string DimText(const Dim& dim) {
  if (dim.is_fixed()) return absl::StrCat(dim.size);
  if (dim.name.empty()) return "?";
  const bool like_a_number = absl::ascii_isdigit(dim.name[0]) ||
                             dim.name[0] == '-' || dim.name[0] == '+';
  return like_a_number ? Quoted(dim.name) : Spelled(dim.name);
}

absl::StatusOr<Dim> ScanDim(Scanner& scanner) {
  if (scanner.Take("?") || scanner.TakeWord("-1")) return Dim();
  const char first = scanner.Peek();
  if (absl::ascii_isdigit(first) || first == '-' || first == '+') {
    Scanner start = scanner;
    Dim dim;
    if (absl::SimpleAtoi(scanner.Word(), &dim.size) && dim.is_fixed())
      return dim;
    return start.Expected("a size, a name or ?, with commas between");
  }
  KERF_ASSIGN_OR_RETURN(std::string name, scanner.Name("a dimension"));
  return Dim{.name = AsName(name)};
}

}  // namespace

DType DTypeFromNumber(int64_t number) {
  return number > 0 && number < std::ssize(kDTypes) ? static_cast<DType>(number)
                                                    : DType::kUnknown;
}

std::string_view DTypeName(DType dtype) {
  return kDTypes[static_cast<size_t>(dtype)].name;
}

int DTypeBits(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].bits; }

absl::StatusOr<DType> ParseDType(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const auto* found = std::ranges::find(kDTypes, lower, &DTypeInfo::name);
  if (found != kDTypes.end()) return DTypeFromNumber(found - kDTypes.data());
  if (lower == "float") return DType::kFloat32;
  if (lower == "double") return DType::kFloat64;
  if (lower == "half") return DType::kFloat16;
  std::vector<std::string> names;
  for (const DTypeInfo& info : std::span(kDTypes).subspan(1))
    names.emplace_back(info.name);
  const std::string hint = DidYouMean(name, names);
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown dtype '", name, "'",
      hint.empty() ? "; use one such as float32, float16, int64 or bool"
                   : hint));
}

bool Type::is_static() const {
  return shape.has_value() && std::ranges::all_of(*shape, &Dim::is_fixed);
}

std::optional<int64_t> Type::elements() const {
  if (kind == Kind::kScalar) return 1;
  if ((kind != Kind::kTensor && kind != Kind::kSparse) || !is_static()) {
    return std::nullopt;
  }
  int64_t count = 1;
  for (const Dim& dim : *shape) {
    if (__builtin_mul_overflow(count, dim.size, &count)) return std::nullopt;
  }
  return count;
}

std::optional<int64_t> Type::bytes() const {
  const std::optional<int64_t> count = elements();
  int64_t bits = DTypeBits(dtype);
  if (!count || bits == 0 || __builtin_mul_overflow(*count, bits, &bits)) {
    return std::nullopt;
  }
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

std::string ToString(const Type& type) {
  std::string text(DTypeName(type.dtype));
  if (type.shape) {
    text += '[';
    for (const Dim& dim : *type.shape) {
      absl::StrAppend(&text, text.back() == '[' ? "" : ",", DimText(dim));
    }
    text += ']';
  }
  if (type.kind != Type::Kind::kTensor) {
    text = absl::StrCat(kKinds[static_cast<size_t>(type.kind)], "<", text, ">");
  }
  if (!type.device.empty())
    absl::StrAppend(&text, " on ", Spelled(type.device));
  return text;
}

absl::StatusOr<Type> ScanType(Scanner& scanner) {
  Type type;
  const auto* kind = std::ranges::find_if(
      kKinds, [&](std::string_view name) { return scanner.TakeWord(name); });
  if (kind != kKinds.end()) {
    type.kind = static_cast<Type::Kind>(kind - kKinds.data());
    KERF_RETURN_IF_ERROR(scanner.Expect("<"));
  }
  if (!scanner.Take("?") && scanner.Peek() != '[') {
    KERF_ASSIGN_OR_RETURN(const std::string name, scanner.Name("a dtype"));
    KERF_ASSIGN_OR_RETURN(type.dtype, ParseDType(name));
  }
  if (scanner.Take("[")) {
    type.shape.emplace();
    while (!scanner.Take("]")) {
      if (!type.shape->empty() && !scanner.Take(",")) {
        return scanner.Expected("',' or ']'");
      }
      KERF_ASSIGN_OR_RETURN(type.shape->emplace_back(), ScanDim(scanner));
    }
  }
  if (kind != kKinds.end()) KERF_RETURN_IF_ERROR(scanner.Expect(">"));
  if (scanner.TakeWord("on")) {
    KERF_ASSIGN_OR_RETURN(const std::string device, scanner.Name("a device"));
    type.device = AsName(device);
    // An index may follow unquoted: cuda:0.
    if (scanner.Take(":")) absl::StrAppend(&type.device, ":", scanner.Word());
  }
  return type;
}

absl::StatusOr<Type> ParseType(std::string_view text) {
  Scanner scanner(text);
  KERF_ASSIGN_OR_RETURN(Type type, ScanType(scanner));
  if (!scanner.AtEnd()) return scanner.Expected("a type such as float32[1,N]");
  return type;
}

}  // namespace kerf::graph
