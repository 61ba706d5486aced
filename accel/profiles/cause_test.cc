#include "accel/profiles/cause.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::accel {
namespace {

TEST(CauseTest, AnyTextComesBackAsItWas) {
  for (const char* text :
       {"Erf", "dim::Op", "dim:", "dim:a:b", ":", "", "dtype:my::Op:int64"}) {
    EXPECT_EQ(Cause::Parse(text).ToString(), text);
  }
}

TEST(CauseTest, ADomainIsNoKind) {
  EXPECT_EQ(Cause::Parse("dim::Op").kind, Cause::kOperator);
  EXPECT_EQ(Cause::Parse("dim:n + 1"), (Cause{Cause::kDimension, "n + 1"}));
  EXPECT_EQ(Cause::Parse("shape:Conv").reason(), "shape");
}

}  // namespace
}  // namespace kerf::accel
