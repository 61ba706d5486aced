#include "graph/onnx/attributes.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "onnx/onnx_pb.h"

namespace kerf::graph::onnx_reader {
namespace {

constexpr int kMaxListLength = 256;
constexpr size_t kMaxStringBytes = 4096;

template <typename T, typename Field>
void KeepList(const Field& field, Attribute& attribute) {
  if (field.size() <= kMaxListLength) {
    attribute.value = std::vector<T>(field.begin(), field.end());
  }
}

}  // namespace

Attribute ToAttribute(std::string_view name,
                      const onnx::AttributeProto& proto) {
  Attribute attribute = {std::string(name)};
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      attribute.value = proto.i();
      break;
    case onnx::AttributeProto::FLOAT:
      attribute.value = double{proto.f()};
      break;
    case onnx::AttributeProto::STRING:
      if (proto.s().size() <= kMaxStringBytes) attribute.value = proto.s();
      break;
    case onnx::AttributeProto::INTS:
      KeepList<int64_t>(proto.ints(), attribute);
      break;
    case onnx::AttributeProto::FLOATS:
      KeepList<double>(proto.floats(), attribute);
      break;
    case onnx::AttributeProto::STRINGS:
      KeepList<std::string>(proto.strings(), attribute);
      break;
    default:
      break;
  }
  return attribute;
}

}  // namespace kerf::graph::onnx_reader
