#include "base/proto_io.h"

#include "base/testing.h"
#include "gmock/gmock.h"
#include "google/protobuf/descriptor.pb.h"
#include "gtest/gtest.h"

namespace kerf {
namespace {

using ::google::protobuf::UninterpretedOption;
using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(ProtoIoTest, JsonKeepsFieldNamesEmptyListsAndNumbers) {
  UninterpretedOption message;
  message.set_negative_int_value(-5);
  EXPECT_THAT(ToJson(message),
              IsOkAndHolds(AllOf(HasSubstr("\"negative_int_value\": -5"),
                                 HasSubstr("\"name\": []"))));
}

TEST(ProtoIoTest, ReadsEitherEncoding) {
  UninterpretedOption message;
  ASSERT_THAT(ParseJsonOrTextproto(" {\"double_value\": 2}", "f", message),
              IsOk());
  EXPECT_EQ(ToTextproto(message), "double_value: 2\n");
  ASSERT_THAT(ParseJsonOrTextproto("double_value: 3", "f", message), IsOk());
  EXPECT_EQ(message.double_value(), 3);
}

TEST(ProtoIoTest, AMistypedFieldGetsItsLineAndASuggestion) {
  UninterpretedOption message;
  EXPECT_THAT(ParseTextproto("\ndouble_valeu: 3", "f", message),
              AllOf(FailsWith("f:2:"), FailsWith("mean 'double_value'?")));
}

TEST(ProtoIoTest, WhatAWordProcessorPutInIsNamed) {
  UninterpretedOption message;
  EXPECT_THAT(ParseTextproto("string_value: \u201cx\u201d", "f", message),
              AllOf(FailsWith("f:1:15:"), FailsWith("curly quote")));
}

}  // namespace
}  // namespace kerf
