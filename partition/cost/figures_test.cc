#include "partition/cost/figures.h"

#include <vector>

#include "accel/profiles/profile.pb.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::partition {
namespace {

TEST(FiguresTest, AFlagBeatsTheProfileWhichBeatsTheGenericFigure) {
  accel::ProfileProto profile;
  profile.set_name("npu");
  profile.mutable_device()->set_name("Model 1");
  profile.mutable_device()->mutable_peak_ops_per_second()->set_value(7);
  profile.mutable_device()->mutable_launch_us()->set_value(9);
  std::vector<FigureOverride> given;
  ASSERT_THAT(
      ParseFigureOverrides("launch-us=0, npu.node_overhead_us=4,"
                           "gpu.node_overhead_us=5,host.node_overhead_us=6",
                           given),
      IsOk());
  EXPECT_EQ(DescribeFigures(DeviceFiguresOf(&profile, given)),
            "npu on Model 1: peak_ops_per_second=7 (profile), "
            "memory_bytes_per_second=2e+11 (estimate), "
            "link_bytes_per_second=1.2e+10 (estimate), launch_us=0 (given), "
            "node_overhead_us=4 (given)");
  EXPECT_EQ(HostFigures(given).node_overhead_us().value(), 6);
  EXPECT_EQ(DeviceFiguresOf(nullptr, given).node_overhead_us().value(), 3);
}

TEST(FiguresTest, TheSlowerOfComputeAndMemorySetsTheTime) {
  const accel::DeviceFigures host = HostFigures({});
  EXPECT_DOUBLE_EQ(Microseconds({1e6, 2e4, 1}, host), 1 + 10);
  EXPECT_DOUBLE_EQ(Microseconds({1e6, 2e6, 2}, host), 2 + 100);
}

TEST(FiguresTest, MistakesAreNamed) {
  std::vector<FigureOverride> given;
  EXPECT_THAT(ParseFigureOverrides("launch_us", given),
              FailsWith("NAME=VALUE"));
  EXPECT_THAT(ParseFigureOverrides("lunch_us=1", given),
              FailsWith("did you mean 'launch_us'"));
  EXPECT_THAT(ParseFigureOverrides("host.launch_us=1", given),
              FailsWith("none of"));
  for (const char* text : {"launch_us=-1", "launch_us=nan",
                           "launch_us=", "link_bytes_per_second=0"}) {
    EXPECT_THAT(ParseFigureOverrides(text, given),
                FailsWith("must be a number"));
  }
}

}  // namespace
}  // namespace kerf::partition
