#include "graph/onnx/infer/protos.h"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/onnx/infer/fact.h"
#include "graph/onnx/infer/symbols.h"
#include "graph/type.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph::onnx_reader {
namespace {

using onnx::TensorProto;
using onnx::TypeProto;
using Kind = Type::Kind;

static_assert(std::endian::native == std::endian::little,
              "raw_data is read as it lies");

template <typename TensorType>
void ReadTensorType(const TensorType& type,
                    absl::FunctionRef<SymInt(const std::string&)> resolve,
                    Fact& fact) {
  fact.dtype = type.elem_type();
  if (!type.has_shape() ||
      std::cmp_greater(type.shape().dim_size(), kMaxRank)) {
    return;
  }
  Shape& shape = fact.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    if (dim.has_dim_param()) {
      shape.push_back(resolve(dim.dim_param()));
    } else if (dim.has_dim_value() && dim.dim_value() >= 0) {
      shape.push_back(dim.dim_value());
    } else {
      shape.emplace_back();
    }
  }
}

template <typename TensorType>
void WriteTensorType(const Fact& fact,
                     absl::FunctionRef<std::string(SymInt)> spell,
                     TensorType& type) {
  if (fact.dtype != 0) type.set_elem_type(fact.dtype);
  if (!fact.shape) return;
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const SymInt size : *fact.shape) {
    auto& dim = *shape.add_dim();
    if (size.is_fixed()) {
      dim.set_dim_value(size.value());
    } else if (size.is_known()) {
      if (const std::string name = spell(size); !name.empty()) {
        dim.set_dim_param(name);
      }
    }
  }
}

std::optional<Shape> ShapeOf(std::span<const int64_t> dims) {
  if (dims.size() > kMaxRank) return std::nullopt;
  Shape shape;
  for (const int64_t dim : dims) shape.push_back(dim < 0 ? SymInt() : dim);
  return shape;
}

double HalfToDouble(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f, fraction = bits & 0x3ff;
  double size = std::ldexp(fraction, -24);
  if (exponent == 0x1f) {
    size = fraction == 0 ? std::numeric_limits<double>::infinity()
                         : std::numeric_limits<double>::quiet_NaN();
  } else if (exponent != 0) {
    size = std::ldexp(fraction + 0x400, exponent - 25);
  }
  return (bits & 0x8000) != 0 ? -size : size;
}

// The element that the low bits of `bits` encode.
SymInt Decode(int32_t dtype, uint64_t bits) {
  switch (dtype) {
    case TensorProto::FLOAT:
      return FloatElement(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    case TensorProto::BFLOAT16:
      return Decode(TensorProto::FLOAT, bits << 16);
    case TensorProto::FLOAT16:
      return FloatElement(HalfToDouble(static_cast<uint16_t>(bits)));
    case TensorProto::BOOL:
      return bits != 0;
    case TensorProto::INT8:
      return static_cast<int8_t>(bits);
    case TensorProto::INT16:
      return static_cast<int16_t>(bits);
    case TensorProto::INT32:
      return static_cast<int32_t>(bits);
    case TensorProto::UINT64:
      return bits > INT64_MAX ? SymInt() : static_cast<int64_t>(bits);
    default:  // The other unsigned types, int64 and double.
      return static_cast<int64_t>(bits);
  }
}

std::optional<std::vector<SymInt>> ReadElements(const TensorProto& tensor,
                                                size_t count) {
  const int32_t dtype = tensor.data_type();
  std::vector<SymInt> elements(count);
  const auto read = [&](const void* data, size_t bytes, size_t width) {
    if (bytes != count * width) return false;
    for (size_t i = 0; i < count; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, static_cast<const char*>(data) + i * width, width);
      elements[i] = Decode(dtype, bits);
    }
    return true;
  };
  const auto read_field = [&](const auto& field) {
    constexpr size_t kWidth = sizeof(field.Get(0));
    return read(field.data(), field.size() * kWidth, kWidth);
  };
  bool whole = false;
  if (tensor.has_raw_data()) {
    whole = read(tensor.raw_data().data(), tensor.raw_data().size(),
                 DTypeBits(DTypeFromNumber(dtype)) / 8);
  } else if (dtype == TensorProto::INT64) {
    whole = read_field(tensor.int64_data());
  } else if (dtype == TensorProto::FLOAT) {
    whole = read_field(tensor.float_data());
  } else if (dtype == TensorProto::DOUBLE) {
    whole = read_field(tensor.double_data());
  } else if (dtype == TensorProto::UINT32 || dtype == TensorProto::UINT64) {
    whole = read_field(tensor.uint64_data());
  } else {
    whole = read_field(tensor.int32_data());
  }
  if (!whole) return std::nullopt;
  return elements;
}

}  // namespace

Fact FromProto(const TypeProto& type,
               absl::FunctionRef<SymInt(const std::string&)> resolve) {
  Fact fact;
  const TypeProto* inner = &type;
  if (inner->has_optional_type()) {
    fact.kind = Kind::kOptional;
    inner = &inner->optional_type().elem_type();
  }
  if (inner->has_sequence_type()) {
    fact.kind = fact.is_tensor() ? Kind::kSequence : Kind::kOptionalSequence;
    inner = &inner->sequence_type().elem_type();
  }
  if (inner->has_tensor_type()) {
    ReadTensorType(inner->tensor_type(), resolve, fact);
  } else if (type.has_sparse_tensor_type()) {
    fact.kind = Kind::kSparse;
    ReadTensorType(type.sparse_tensor_type(), resolve, fact);
  } else if (inner->value_case() != TypeProto::VALUE_NOT_SET) {
    if (fact.is_tensor()) fact.kind = Kind::kMap;
    fact.exotic = std::make_shared<TypeProto>(type);
  }
  return fact;
}

Fact FromProto(const TensorProto& tensor) {
  Fact fact = {.dtype = tensor.data_type(),
               .shape = ShapeOf(tensor.dims()),
               .constant = true};
  const std::optional<size_t> count = fact.tiny_size();
  if (!count) return fact;
  std::optional<std::vector<SymInt>> elements;
  if (*count == 0 || tensor.has_raw_data() ||
      tensor.data_location() != TensorProto::EXTERNAL) {
    elements = ReadElements(tensor, *count);
  }
  fact.obscure = !elements;
  if (elements) {
    fact.elements = std::make_shared<std::vector<SymInt>>(*std::move(elements));
  }
  return fact;
}

Fact FromProto(const onnx::SparseTensorProto& tensor) {
  return {.dtype = tensor.values().data_type(),
          .shape = ShapeOf(tensor.dims()),
          .constant = true};
}

void ToProto(const Fact& fact, absl::FunctionRef<std::string(SymInt)> spell,
             TypeProto& type) {
  if (fact.exotic != nullptr) {
    type = *fact.exotic;
  } else if (fact.kind == Kind::kSparse) {
    WriteTensorType(fact, spell, *type.mutable_sparse_tensor_type());
  } else if (!fact.is_blank()) {
    TypeProto* inner = &type;
    if (fact.kind == Kind::kOptional || fact.kind == Kind::kOptionalSequence) {
      inner = inner->mutable_optional_type()->mutable_elem_type();
    }
    if (fact.kind == Kind::kSequence || fact.kind == Kind::kOptionalSequence) {
      inner = inner->mutable_sequence_type()->mutable_elem_type();
    }
    WriteTensorType(fact, spell, *inner->mutable_tensor_type());
  }
}

bool ToProto(const Fact& fact, TensorProto& tensor) {
  if (!fact.is_evaluated()) return false;
  tensor.set_data_type(fact.dtype);
  for (const SymInt dim : *fact.shape) tensor.add_dims(dim.value());
  for (const SymInt element : *fact.elements) {
    switch (fact.dtype) {
      case TensorProto::INT64:
        tensor.add_int64_data(element.value());
        break;
      case TensorProto::INT32:
        tensor.add_int32_data(static_cast<int32_t>(element.value()));
        break;
      case TensorProto::FLOAT:
        tensor.add_float_data(static_cast<float>(FloatOf(element)));
        break;
      case TensorProto::DOUBLE:
        tensor.add_double_data(FloatOf(element));
        break;
      default:
        return false;
    }
  }
  return true;
}

}  // namespace kerf::graph::onnx_reader
