// The types of values, and how they are spelled: float32[N,3,?].

#ifndef KERF_GRAPH_TYPE_H_
#define KERF_GRAPH_TYPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace kerf::graph {

// Numbered as in ONNX's TensorProto.DataType.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat32,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kFloat64,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBfloat16,
  kFloat8E4M3Fn,
  kFloat8E4M3Fnuz,
  kFloat8E5M2,
  kFloat8E5M2Fnuz,
  kUint4,
  kInt4,
  kFloat4E2M1,
  kFloat8E8M0,
  kUint2,
  kInt2,
  kFloat6E2M3,
  kFloat6E3M2,
};

// kUnknown for a number that names no dtype.
DType DTypeFromNumber(int64_t number);
// "float32", "float8e4m3fn"; "?" for kUnknown.
std::string_view DTypeName(DType dtype);
// Ignores case, and also takes "float", "double" and "half". The error lists
// the nearest name.
absl::StatusOr<DType> ParseDType(std::string_view name);
// 0 for strings and kUnknown.
int DTypeBits(DType dtype);

// Fixed (size >= 0), named (a symbol or an expression of them), or unknown.
struct Dim {
  int64_t size = -1;
  std::string name;

  bool is_fixed() const { return size >= 0; }
  bool operator==(const Dim&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Dim& dim) {
    return H::combine(std::move(h), dim.size, dim.name);
  }
};

struct Type {
  enum class Kind : uint8_t {
    kTensor,  // Also a value of which nothing is known.
    kSparse,
    kSequence,
    kOptional,
    kOptionalSequence,
    kMap,
    kTuple,   // What a getitem reads.
    kScalar,  // A number on the host, such as a SymInt.
  };

  Kind kind = Kind::kTensor;
  // Of the tensor, or of the tensors that a container holds.
  DType dtype = DType::kUnknown;
  std::optional<std::vector<Dim>> shape;  // Absent if the rank is unknown.
  std::string device;                     // "cpu", "cuda:0"; mostly unstated.

  // Whether the rank and every dimension are fixed.
  bool is_static() const;
  // Absent unless this is a static tensor or a scalar, and the figure fits.
  std::optional<int64_t> elements() const;
  std::optional<int64_t> bytes() const;

  bool operator==(const Type&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Type& type) {
    return H::combine(std::move(h), type.kind, type.dtype, type.shape,
                      type.device);
  }
};

// float32[N,3,?]   float32[] (rank 0)   float32 (rank unknown)   ? (unknown)
// sequence<int64[2]>   scalar<int64>   tuple<?>   float16[8,"2*s0"] on cuda
std::string ToString(const Type& type);
absl::StatusOr<Type> ParseType(std::string_view text);

class Scanner;
// ParseType for the type that `scanner` is at.
absl::StatusOr<Type> ScanType(Scanner& scanner);

// a + b for sizes, which stops at the largest int64 instead of overflowing.
inline int64_t SaturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

}  // namespace kerf::graph

#endif  // KERF_GRAPH_TYPE_H_
