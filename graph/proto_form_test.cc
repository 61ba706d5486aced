#include "graph/proto_form.h"

#include <string>

#include "base/testing.h"
#include "base/text_file.h"
#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/graph.pb.h"
#include "graph/testing.h"
#include "graph/text_form.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

class ProtoFormTest : public testing::Test {
 protected:
  const std::string text_ =
      *ReadTextFile("graph/testdata/everything.txt", 1 << 20);
  GraphFile file_ = ToProto(ParseOrDie(text_));
};

TEST_F(ProtoFormTest, EveryConstructReadsBack) {
  GraphFile stored;
  ASSERT_TRUE(stored.ParseFromString(file_.SerializeAsString()));
  KERF_ASSERT_OK_AND_ASSIGN(const Graph graph, FromProto(stored));
  EXPECT_EQ(ToText(graph), text_);
}

TEST_F(ProtoFormTest, RefusesAValueOutOfRange) {
  file_.mutable_graphs(0)->mutable_nodes(0)->add_inputs(999);
  EXPECT_THAT(FromProto(file_), FailsWith("no such value"));
}

TEST_F(ProtoFormTest, RefusesAGraphThatHoldsItself) {
  file_.mutable_graphs(0)->mutable_nodes(0)->add_bodies()->set_is_function(
      true);
  EXPECT_THAT(FromProto(file_), FailsWith("two owners"));
}

TEST_F(ProtoFormTest, RefusesANewerVersion) {
  file_.set_schema_version(2);
  EXPECT_THAT(FromProto(file_), FailsWith("newer Kerf"));
}

}  // namespace
}  // namespace kerf::graph
