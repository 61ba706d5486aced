#include "graph/pt2/archive.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "graph/pt2/testing.h"
#include "gtest/gtest.h"

namespace kerf::graph::pt2 {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

absl::StatusOr<Archive> Read(const std::string& bytes) {
  return ReadArchive(WriteTestFile("model.pt2", bytes));
}

// Changes the inflated size in the header of the only member and in its entry.
std::string Claiming(std::string zip, uint32_t size) {
  std::memcpy(&zip[22], &size, sizeof(size));
  std::memcpy(&zip[zip.rfind("PK\1\2") + 24], &size, sizeof(size));
  return zip;
}

auto Holds(const std::string& json) {
  return IsOkAndHolds(Field(&Archive::program_json, json));
}

TEST(ArchiveTest, FindsTheProgramInEachLayout) {
  for (const char* name : {"net/models/model.json", "models/models/model.json",
                           "models/model.json", "net/models/encoder.json",
                           "serialized_exported_program.json"}) {
    EXPECT_THAT(Read(MakeZip({{"net/extra/a.json", "no"}, {name, "{}"}})),
                Holds("{}"))
        << name;
  }
}

TEST(ArchiveTest, ReadsALargeOrDeflatedProgramWhole) {
  const std::string large(20 << 20, 'x');
  EXPECT_TRUE(
      Read(MakeZip({{"m/models/model.json", large}})).value().program_json ==
      large);
  EXPECT_THAT(
      Read(MakeZip({{"m/models/model.json", "{      }"}}, /*deflate=*/true)),
      Holds("{      }"));
}

TEST(ArchiveTest, SaysWhichOfSeveralProgramsItRead) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Archive archive,
      Read(MakeZip({{"m/models/a.json", "1"}, {"m/models/model.json", "2"}})));
  EXPECT_EQ(archive.program_json, "2");
  EXPECT_THAT(archive.warnings, ElementsAre(HasSubstr("2 programs")));
}

TEST(ArchiveTest, SaysWhatOtherZipsAre) {
  EXPECT_THAT(Read(MakeZip({{"m/data.pkl", "."}})),
              FailsWith("torch.save checkpoint"));
  EXPECT_THAT(Read(MakeZip({{"m/data.pkl", "."}, {"m/constants.pkl", "."}})),
              FailsWith("TorchScript"));
  EXPECT_THAT(Read(MakeZip({{"m/data/aotinductor/model/a.so", "."}})),
              FailsWith("AOTInductor"));
  EXPECT_THAT(Read(MakeZip({{"a.npy", "."}})),
              FailsWith("no exported program"));
  EXPECT_THAT(Read(MakeZip(
                  {{"m/archive_version", "1"}, {"m/models/model.json", "{}"}})),
              FailsWith("archive version 1 is unknown"));
}

TEST(ArchiveTest, DamageIsNamed) {
  std::string zip = MakeZip({{"m/models/model.json", "{\"a\": 12345}"}});
  for (size_t size = 1; size < zip.size(); ++size) {
    EXPECT_THAT(Read(zip.substr(0, size)), FailsWith("cut-off")) << size;
  }
  zip[zip.find("12345")] = '9';
  EXPECT_THAT(Read(zip), FailsWith("CRC"));
}

TEST(ArchiveTest, AnotherCompressionIsNamed) {
  constexpr char kBzip2 = 12;
  std::string zip = MakeZip({{"m/models/model.json", "{}"}});
  zip[zip.rfind("PK\1\2") + 10] = kBzip2;
  EXPECT_THAT(Read(zip), FailsWith("other than deflate"));
}

TEST(ArchiveTest, RefusesWhatInflatesHugelyOrLiesAboutItsSize) {
  const std::string zip = MakeZip(
      {{"m/models/model.json", std::string(17 << 20, ' ')}}, /*deflate=*/true);
  EXPECT_THAT(Read(zip), FailsWith("400 times its stored size"));
  EXPECT_THAT(Read(Claiming(zip, 3U << 30)), FailsWith("limit of 2"));
  EXPECT_THAT(Read(Claiming(zip, 100)), FailsWith("damaged"));
  EXPECT_THAT(Read(Claiming(MakeZip({{"m/models/model.json", "{}"}}), 1000)),
              FailsWith("damaged"));
}

TEST(ArchiveTest, TensorsShareAFileOnlyIfItHasBytesAndIsThisProgramsOwn) {
  const std::string index = R"({"config": {
      "a": {"path_name": "0"}, "b": {"path_name": "0"}, "c": {"path_name": "1"},
      "fake": {"path_name": "2"}, "meta": {"path_name": "2"}}})";
  const std::string zip =
      MakeZip({{"m/models/model.json", "{}"},
               {"m/data/weights/other_weights_config.json", "unread"},
               {"m/data/weights/model_weights_config.json", index},
               {"m/data/weights/0", "x"},
               {"m/data/weights/1", "x"},
               {"m/data/weights/2", ""}});
  EXPECT_THAT(ReadArchive(WriteTestFile("shared.pt2", zip)),
              IsOkAndHolds(Field(&Archive::shared, SharedState{{"a", "b"}})));
}

}  // namespace
}  // namespace kerf::graph::pt2
