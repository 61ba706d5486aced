#include "graph/node_count.h"

#include <string>

#include "base/text_file.h"
#include "graph/proto_form.h"
#include "graph/testing.h"
#include "gtest/gtest.h"

namespace kerf::graph {
namespace {

TEST(NodeCountTest, CountsNodesAndNothingElse) {
  const std::string text =
      *ReadTextFile("graph/testdata/everything.txt", 1 << 20);
  const std::string proto = ToProto(ParseOrDie(text)).SerializeAsString();
  EXPECT_EQ(CountTextNodes(text + "# a = F()"), 9);
  EXPECT_EQ(CountProtoNodes(proto), 9);
  EXPECT_EQ(CountProtoNodes(proto.substr(0, 40)), 0);
}

}  // namespace
}  // namespace kerf::graph
