#include "accel/cuda.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "accel/accelerator.h"
#include "accel/cuda_system.h"
#include "accel/devices.pb.h"
#include "accel/nvml.h"
#include "accel/testing.h"
#include "accel/visible_devices.h"
#include "base/host/fake_host.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::accel {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using Error = CudaCensus::Error;

// A scripted runtime, beside the real NVML loader on a stand-in library.
struct FakeSystem final : CudaSystem {
  CudaCensus Census() const override { return census; }
  std::vector<NvmlGpu> ManagedGpus() const override { return gpus; }
  absl::Status SetDevice(int index) override {
    current = index;
    return absl::OkStatus();
  }
  absl::Status Synchronize() override {
    synchronized.push_back(current);
    return current == 0 ? absl::UnavailableError("fault") : absl::OkStatus();
  }

  void AddVisible(const std::string& uuid, const std::string& address) {
    DeviceInfo& device = census.devices.emplace_back();
    device.set_index(census.devices.size() - 1);
    device.set_uuid(uuid);
    device.set_pci_address(address);
  }

  CudaCensus census = {.driver_version = 12040, .runtime_version = 12090};
  std::vector<NvmlGpu> gpus = QueryNvml("accel/libfake_nvml.so");
  int current = -1;
  std::vector<int> synchronized;
};

class CudaTest : public ::testing::Test {
 protected:
  void ExpectAbsent(Detection::State state, const std::string& reason) {
    EXPECT_EQ(cuda_.Detect().state(), state);
    EXPECT_THAT(cuda_.CheckAvailable(), FailsWith(reason));
  }

  FakeSystem system_;
  FakeHost host_;
  CudaAccelerator cuda_{system_, host_};
};

TEST_F(CudaTest, TellsTheFourWaysOfHavingNoDeviceApart) {
  system_.gpus.clear();
  system_.census.error = Error::kNoDevice;
  ExpectAbsent(Detection::NO_DEVICE, "finds no GPU");
  system_.census.error = Error::kStubLibrary;
  ExpectAbsent(Detection::STUB_DRIVER, "stubs folder");
  system_.census.error = Error::kInsufficientDriver;
  system_.census.driver_version = 11040;
  ExpectAbsent(Detection::DRIVER_TOO_OLD, "supports CUDA 11.4");
  system_.census.driver_version = 0;
  ExpectAbsent(Detection::NO_DRIVER, "no NVIDIA driver");
  AddPciCard(host_, "0000:3b:00.0", "0x10de", "nouveau");
  ExpectAbsent(Detection::NO_DRIVER, "present, not usable");
}

TEST_F(CudaTest, BlamesTheMaskOnlyIfItHidesEverything) {
  system_.census.error = Error::kNoDevice;
  for (const char* mask : {"", "-1", "2", "0,0", "GPU-zz"}) {
    host_.SetVariable("CUDA_VISIBLE_DEVICES", mask);
    ExpectAbsent(Detection::HIDDEN, "hides this machine's 2 GPUs");
  }
  host_.SetVariable("CUDA_VISIBLE_DEVICES", "1");
  ExpectAbsent(Detection::NOT_USABLE, "/dev/nvidia*");
  system_.gpus[1].instances.clear();
  ExpectAbsent(Detection::NOT_USABLE, "MIG is on and has no instance");
}

TEST_F(CudaTest, StatsFollowTheUuidAndNotTheIndex) {
  system_.AddVisible("GPU-cccc", "0000:5e:00.0");
  system_.AddVisible("GPU-aaaa", "0000:3b:00.0");
  EXPECT_THAT(
      cuda_.DeviceStats({"cuda", 1}),
      IsOkAndHolds(IsSupersetOf(
          {Pair("memory_total_bytes", 1000.0), Pair("memory_used_bytes", 70.0),
           Pair("utilization_percent", 87.0), Pair("power_watts", 71.5)})));
}

TEST_F(CudaTest, AMigInstanceHasItsOwnMemoryAndItsGpusPower) {
  system_.AddVisible("GPU-cccc", "0000:5e:00.0");
  const DeviceInfo device = cuda_.Detect().devices(0);
  EXPECT_EQ(device.uuid(), "MIG-cccc");
  EXPECT_THAT(device.features(), ElementsAre("mig"));
  KERF_ASSERT_OK_AND_ASSIGN(const Stats stats, cuda_.DeviceStats({"cuda", 0}));
  EXPECT_THAT(stats, IsSupersetOf({Pair("memory_total_bytes", 500.0),
                                   Pair("power_watts", 71.5)}));
  EXPECT_THAT(stats, Not(Contains(Key("utilization_percent"))));
}

TEST_F(CudaTest, AnUnknownInstanceNeverShowsItsGpusMemory) {
  system_.AddVisible("GPU-dddd", "0000:5e:00.0");
  EXPECT_THAT(cuda_.DeviceStats({"cuda", 0}),
              IsOkAndHolds(ElementsAre(Pair("power_watts", 71.5))));
}

TEST_F(CudaTest, WorksWithoutNvml) {
  system_.gpus = QueryNvml("libno-such-library.so");
  system_.AddVisible("GPU-aaaa", "0000:3b:00.0");
  EXPECT_THAT(cuda_.DeviceStats({"cuda", 0}), IsOkAndHolds(IsEmpty()));
}

TEST_F(CudaTest, TearDownWaitsForEachDeviceThatWasSetUp) {
  system_.AddVisible("GPU-cccc", "0000:5e:00.0");
  system_.AddVisible("GPU-aaaa", "0000:3b:00.0");
  ASSERT_THAT(cuda_.SetUpDevice({"cuda", 0}), IsOk());
  ASSERT_THAT(cuda_.SetUpDevice({"cuda", 1}), IsOk());
  EXPECT_EQ(system_.current, 1);
  EXPECT_THAT(cuda_.TearDown(), FailsWith("fault"));
  EXPECT_THAT(cuda_.TearDown(), IsOk());
  EXPECT_THAT(system_.synchronized, ElementsAre(0, 1));
}

TEST(VisibleGpusTest, FollowsCudasRules) {
  const std::vector<GpuIds> gpus = {
      {"GPU-aa11"}, {"GPU-aa22"}, {"GPU-bb33", {"MIG-cc44", "MIG-dd55"}}};
  EXPECT_THAT(VisibleGpus("2, 0", gpus), ElementsAre(2, 0));
  EXPECT_THAT(VisibleGpus("0,2,-1,1", gpus), ElementsAre(0, 2));
  EXPECT_THAT(VisibleGpus("1gpu2,7,0", gpus), ElementsAre(1));
  EXPECT_THAT(VisibleGpus("GPU-b,GPU-aa2,0", gpus), ElementsAre(2, 1));
  EXPECT_THAT(VisibleGpus("MIG-cc44,MIG-dd55", gpus), ElementsAre(2));
  EXPECT_THAT(VisibleGpus("MIG-GPU-bb33/1/0", gpus), ElementsAre(2));
  for (const char* mask : {"", "1,1", "GPU-aa", "none", "99999999999"}) {
    EXPECT_THAT(VisibleGpus(mask, gpus), IsEmpty()) << mask;
  }
}

}  // namespace
}  // namespace kerf::accel
