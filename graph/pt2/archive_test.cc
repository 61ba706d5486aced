#include "graph/pt2/archive.h"

#include <miniz/miniz.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kerf::graph::pt2 {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using Members = std::vector<std::pair<std::string, std::string>>;

std::string Zip(const Members& members, mz_uint level = MZ_NO_COMPRESSION) {
  mz_zip_archive zip = {};
  EXPECT_TRUE(mz_zip_writer_init_heap(&zip, 0, 0));
  for (const auto& [name, bytes] : members) {
    EXPECT_TRUE(mz_zip_writer_add_mem(&zip, name.c_str(), bytes.data(),
                                      bytes.size(), level));
  }
  void* data = nullptr;
  size_t size = 0;
  EXPECT_TRUE(mz_zip_writer_finalize_heap_archive(&zip, &data, &size));
  std::string made(static_cast<const char*>(data), size);
  mz_free(data);
  mz_zip_writer_end(&zip);
  return made;
}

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
    EXPECT_THAT(Read(Zip({{"net/extra/a.json", "no"}, {name, "{}"}})),
                Holds("{}"))
        << name;
  }
}

TEST(ArchiveTest, ReadsALargeOrDeflatedProgramWhole) {
  const std::string large(20 << 20, 'x');
  EXPECT_TRUE(
      Read(Zip({{"m/models/model.json", large}})).value().program_json ==
      large);
  EXPECT_THAT(
      Read(Zip({{"m/models/model.json", "{      }"}}, MZ_DEFAULT_LEVEL)),
      Holds("{      }"));
}

TEST(ArchiveTest, SaysWhichOfSeveralProgramsItRead) {
  KERF_ASSERT_OK_AND_ASSIGN(
      const Archive archive,
      Read(Zip({{"m/models/a.json", "1"}, {"m/models/model.json", "2"}})));
  EXPECT_EQ(archive.program_json, "2");
  EXPECT_THAT(archive.warnings, ElementsAre(HasSubstr("2 programs")));
}

TEST(ArchiveTest, SaysWhatOtherZipsAre) {
  EXPECT_THAT(Read(Zip({{"m/data.pkl", "."}})),
              FailsWith("torch.save checkpoint"));
  EXPECT_THAT(Read(Zip({{"m/data.pkl", "."}, {"m/constants.pkl", "."}})),
              FailsWith("TorchScript"));
  EXPECT_THAT(Read(Zip({{"m/data/aotinductor/model/a.so", "."}})),
              FailsWith("AOTInductor"));
  EXPECT_THAT(Read(Zip({{"a.npy", "."}})), FailsWith("no exported program"));
  EXPECT_THAT(
      Read(Zip({{"m/archive_version", "1"}, {"m/models/model.json", "{}"}})),
      FailsWith("archive version 1 is unknown"));
}

TEST(ArchiveTest, DamageIsNamed) {
  std::string zip = Zip({{"m/models/model.json", "{\"a\": 12345}"}});
  for (size_t size = 1; size < zip.size(); ++size) {
    EXPECT_THAT(Read(zip.substr(0, size)), FailsWith("cut-off")) << size;
  }
  zip[zip.find("12345")] = '9';
  EXPECT_THAT(Read(zip), FailsWith("CRC"));
}

TEST(ArchiveTest, AnotherCompressionIsNamed) {
  constexpr char kBzip2 = 12;
  std::string zip = Zip({{"m/models/model.json", "{}"}});
  zip[zip.rfind("PK\1\2") + 10] = kBzip2;
  EXPECT_THAT(Read(zip), FailsWith("other than deflate"));
}

TEST(ArchiveTest, RefusesWhatInflatesHugelyOrLiesAboutItsSize) {
  const std::string zip = Zip(
      {{"m/models/model.json", std::string(17 << 20, ' ')}}, MZ_DEFAULT_LEVEL);
  EXPECT_THAT(Read(zip), FailsWith("400 times its stored size"));
  EXPECT_THAT(Read(Claiming(zip, 3U << 30)), FailsWith("limit of 2"));
  EXPECT_THAT(Read(Claiming(zip, 100)), FailsWith("damaged"));
  EXPECT_THAT(Read(Claiming(Zip({{"m/models/model.json", "{}"}}), 1000)),
              FailsWith("damaged"));
}

}  // namespace
}  // namespace kerf::graph::pt2
