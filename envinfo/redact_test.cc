#include "envinfo/redact.h"

#include "base/host/fake_host.h"
#include "envinfo/report.pb.h"
#include "gtest/gtest.h"

namespace kerf::envinfo {
namespace {

TEST(RedactTest, NoPartOfAUrlThatCanHoldACredentialIsKept) {
  for (const char* url :
       {"https://host/a.whl", "https://me:pw@host/a.whl",
        "https://tok@host/a.whl", "https://me:p@w/x?y#z@host/a.whl",
        "https://me@corp:pw@host/a.whl", "https://host/a.whl?signature=1&b=2",
        "https://host/a.whl#token=1"}) {
    EXPECT_EQ(ShortenUrls(url), "https://host/a.whl") << url;
  }
  EXPECT_EQ(
      ShortenUrls("see https://host:8/t/tk-1/a.whl and git+ssh://git@h/r"),
      "see https://host:8/.../a.whl and git+ssh://h/r");
  EXPECT_EQ(ShortenUrls("file:///src/my/torch"), "file:///src/my/torch");
}

TEST(RedactTest, ShortensOnlyTheHomeFolderItself) {
  FakeHost host;
  host.SetVariable("HOME", "/home/al/");
  EXPECT_EQ(
      Redactor(host).Clean("/home/al/x:/home/alice:/mnt/home/al:/home/al"),
      "~/x:/home/alice:/mnt/home/al:~");
  host.SetVariable("HOME", "/");
  EXPECT_EQ(Redactor(host).Clean("/usr / lib"), "/usr / lib");
}

TEST(RedactTest, ASecretVariablesValueIsHiddenAtAnyDepth) {
  FakeHost host;
  host.SetVariable("HF_TOKEN", "hf_abcdef");
  host.SetVariable("TOKENIZERS_MODE", "parallel");
  host.SetVariable("MYSQL_PWD", "letmein123");
  host.SetVariable("SSH_AUTH_SOCK", "/run/agent");
  EXPECT_EQ(Redactor(host).Clean("letmein123 /run/agent"),
            "[hidden] /run/agent");
  host.SetVariable("DB_PASSWORD", "s\xE9same1");
  EXPECT_EQ(Redactor(host).Clean("s\xE9same1 s\uFFFDsame1"),
            "[hidden] [hidden]");
  Report report;
  report.set_gcc_version("parallel \xFF");
  report.add_findings()->add_evidence("bad token hf_abcdef.");
  Redactor(host).Clean(report);
  EXPECT_EQ(report.gcc_version(), "parallel \uFFFD");
  EXPECT_EQ(report.findings(0).evidence(0), "bad token [hidden].");
}

}  // namespace
}  // namespace kerf::envinfo
