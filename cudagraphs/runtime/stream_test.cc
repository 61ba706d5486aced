// CUDA's capture rules, as the rest of the runtime relies on them.

#include "cudagraphs/runtime/stream.h"

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "base/testing.h"
#include "cudagraphs/runtime/cuda_api.h"
#include "cudagraphs/testing/device_fixture.h"
#include "cudagraphs/testing/test_device.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::cudagraphs {
namespace {

using ::testing::Not;

class StreamTest : public DeviceFixture {
 protected:
  Executable Build(BodyRef body) {
    return stream().Instantiate(stream().Capture(body).value()).value();
  }

  void ExpectUsable() {
    EXPECT_THAT(api().IsCapturing(stream().handle()), IsOkAndHolds(false));
    EXPECT_THAT(api().TakeLastError(), IsOk());
    int32_t* x = Upload({0});
    EXPECT_THAT(stream().Launch(Build(Add(x, 1))), IsOk());
    EXPECT_EQ(Download(x), Ints{1});
  }
};

TEST_F(StreamTest, NothingRunsUntilLaunch) {
  int32_t* x = Upload({1});
  const Executable add = Build(Add(x, 10));
  EXPECT_EQ(Download(x), Ints{1});
  ASSERT_THAT(stream().Launch(add), IsOk());
  ASSERT_THAT(stream().Launch(add), IsOk());
  EXPECT_EQ(Download(x), Ints{21});
}

TEST_F(StreamTest, AddressesAreFrozenButContentsAreNot) {
  int32_t* const first = Upload({1});
  int32_t* const second = Upload({2});
  int32_t* const out = Upload({0});
  const int32_t* in = first;
  const Executable twice = Build([&](StreamHandle handle) {
    return device().Affine(handle, in, out, 1, 2, 0);
  });
  in = second;
  ASSERT_THAT(Write(stream(), first, {50}), IsOk());
  ASSERT_THAT(stream().Launch(twice), IsOk());
  EXPECT_EQ(Download(out), Ints{100});
}

TEST_F(StreamTest, CopiesAndZeroingAreCaptured) {
  int32_t* x = Upload({7, 8, 9});
  const Executable shift = Build([&](StreamHandle handle) {
    KERF_RETURN_IF_ERROR(api().Copy(handle, x + 2, x, sizeof *x));
    return api().Zero(handle, x, sizeof *x);
  });
  EXPECT_EQ(Download(x, 3), (Ints{7, 8, 9}));
  ASSERT_THAT(stream().Launch(shift), IsOk());
  EXPECT_EQ(Download(x, 3), (Ints{0, 8, 7}));
}

TEST_F(StreamTest, SynchronisingInvalidatesACaptureUntilItEnds) {
  int32_t* x = Upload({1});
  StreamHandle handle = stream().handle();
  ASSERT_THAT(api().BeginCapture(handle), IsOk());
  EXPECT_THAT(Add(x, 1)(handle), IsOk());
  EXPECT_THAT(api().Synchronize(handle), Not(IsOk()));
  EXPECT_THAT(api().IsCapturing(handle), IsOkAndHolds(true));
  EXPECT_EQ(CudaErrorCode(Add(x, 1)(handle)), kCaptureInvalidated);
  EXPECT_EQ(CudaErrorCode(api().EndCapture(handle).status()),
            kCaptureInvalidated);
  EXPECT_THAT(api().TakeLastError(), Not(IsOk()));
  EXPECT_EQ(Download(x), Ints{1});
  ExpectUsable();
}

TEST_F(StreamTest, CaptureReportsTheFirstErrorEvenIfTheBodyIgnoredIt) {
  int first = 0;
  const absl::Status error =
      stream()
          .Capture([&](StreamHandle) {
            first = CudaErrorCode(api().Allocate(4).status());
            return absl::OkStatus();
          })
          .status();
  EXPECT_NE(first, 0);
  EXPECT_NE(first, kCaptureInvalidated);
  EXPECT_EQ(CudaErrorCode(error), first);
  ExpectUsable();
}

TEST_F(StreamTest, CaptureEndsWhenTheBodyFails) {
  int32_t* x = Upload({1});
  EXPECT_THAT(stream().Capture([&](StreamHandle handle) {
    KERF_RETURN_IF_ERROR(Add(x, 1)(handle));
    return absl::NotFoundError("no weights");
  }),
              FailsWith("no weights"));
  EXPECT_EQ(Download(x), Ints{1});
  ExpectUsable();
}

TEST_F(StreamTest, CaptureEndsWhenTheBodyThrows) {
  const auto throws = [](StreamHandle) -> absl::Status {
    throw std::runtime_error("thrown");
  };
  EXPECT_THROW(stream().Capture(throws).IgnoreError(), std::runtime_error);
  ExpectUsable();
}

TEST_F(StreamTest, TheLegacyStreamCannotBeCaptured) {
  const Stream legacy = Stream::Borrow(api(), 0, nullptr);
  EXPECT_THAT(legacy.Capture([](StreamHandle) { return absl::OkStatus(); }),
              Not(IsOk()));
  ExpectUsable();
}

TEST_F(StreamTest, UpdateChangesOnlyLaterLaunches) {
  int32_t* x = Upload({0});
  int32_t* y = Upload({0});
  const Executable add = Build(Add(x, 1));
  ASSERT_THAT(stream().Launch(add), IsOk());
  ASSERT_THAT(stream().Update(add, stream().Capture(Add(y, 5)).value()),
              IsOk());
  ASSERT_THAT(stream().Launch(add), IsOk());
  EXPECT_EQ(Download(x), Ints{1});
  EXPECT_EQ(Download(y), Ints{5});
}

TEST_F(StreamTest, UpdateRefusesAnotherTopology) {
  int32_t* x = Upload({0});
  KERF_ASSERT_OK_AND_ASSIGN(const Graph two,
                            stream().Capture([&](StreamHandle handle) {
                              KERF_RETURN_IF_ERROR(Add(x, 1)(handle));
                              return Add(x, 1)(handle);
                            }));
  EXPECT_THAT(api().CountNodes(two.get()), IsOkAndHolds(2U));
  EXPECT_EQ(CudaErrorCode(stream().Update(Build(Add(x, 1)), two)), 910);
  ExpectUsable();
}

TEST_F(StreamTest, AGraphWithALoopCannotBeAChild) {
  if (api().DriverVersion() < 12030) GTEST_SKIP() << "needs WHILE nodes";
  int32_t* x = Upload({0});
  const Graph step = stream().Capture(Add(x, -1)).value();
  const GraphStep loop = {.flag = x, .body = {{.graph = step.get()}}};
  KERF_ASSERT_OK_AND_ASSIGN(const Graph graph, stream().Compose({&loop, 1}));
  const GraphStep child = {.graph = graph.get()};
  EXPECT_THAT(stream().Compose({&child, 1}), Not(IsOk()));
  ExpectUsable();
}

TEST_F(StreamTest, ADeviceThatIsNotThereIsAnError) {
  EXPECT_THAT(Stream::Create(api(), 99), FailsWith("no cuda:99"));
  EXPECT_THAT(Stream::Create(api(), -1), FailsWith("no cuda:-1"));
}

TEST_F(StreamTest, CapturesOnAnotherDeviceAndRestoresTheCurrentOne) {
  if (api().DeviceCount().value() < 2) GTEST_SKIP() << "needs two GPUs";
  KERF_ASSERT_OK_AND_ASSIGN(const Stream other, Stream::Create(api(), 1));
  KERF_ASSERT_OK_AND_ASSIGN(const Buffer x, other.Allocate(sizeof(int32_t)));
  const auto add = Add(static_cast<int32_t*>(x.get()), 2);
  ASSERT_THAT(Write(other, x.get(), {1}), IsOk());
  ASSERT_THAT(other.Run(add), IsOk());
  KERF_ASSERT_OK_AND_ASSIGN(const Graph graph, other.Capture(add));
  ASSERT_THAT(other.Launch(other.Instantiate(graph).value()), IsOk());
  EXPECT_THAT(Read(other, x.get(), 1), IsOkAndHolds(Ints{5}));
  EXPECT_THAT(api().GetDevice(), IsOkAndHolds(0));
}

}  // namespace
}  // namespace kerf::cudagraphs
