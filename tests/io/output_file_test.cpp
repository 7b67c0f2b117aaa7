#include "io/output_file.hpp"

#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "fixture.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

class OutputFileTest : public InTempDirectory {
 protected:
  static void commit_output_file(const std::string& path, std::string_view text) {
    OutputFile file(path);
    file.write(text);
    file.commit();
  }
};

TEST_F(OutputFileTest, CommitReplacesContentsAndKeepsMode) {
  chmod(write_file("out", "old").c_str(), 0600);
  OutputFile("out").write("partial");
  OutputFile("new").write("partial");
  EXPECT_EQ(read_file_contents("out"), "old");
  commit_output_file("out", "complete");
  EXPECT_EQ(read_file_contents("out"), "complete");
  EXPECT_EQ(static_cast<int>(std::filesystem::status("out").permissions()), 0600);
  EXPECT_THAT(list_file_names("."), ::testing::ElementsAre("out"));
}

TEST_F(OutputFileTest, SigkillBeforeCommitLeavesNoFile) {
  const auto write_and_kill = [] {
    OutputFile file("out");
    file.write("partial");
    raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_kill(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(list_file_names("."), ::testing::IsEmpty());
}

TEST_F(OutputFileTest, FollowsSymbolicLinksAndWritesPipesInPlace) {
  std::filesystem::create_symlink("target", "link");
  commit_output_file("link", "first");
  commit_output_file("link", "second");
  EXPECT_TRUE(std::filesystem::is_symlink("link"));
  EXPECT_EQ(read_file_contents("target"), "second");

  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const std::jthread writer([] { commit_output_file("pipe", "text"); });
  EXPECT_EQ(read_file_contents("pipe"), "text");
}

TEST_F(OutputFileTest, InvalidPathIsInputErrorAndFullDiskIsRunError) {
  std::filesystem::create_symlink("loop", "loop");
  for (const char* path : {"absent/out", ".", "", "loop", "absent/"}) {
    EXPECT_THROW(OutputFile{path}, InputError) << path;
  }
  EXPECT_THROW(commit_output_file("/dev/full", "text"), RunError);
}

}  // namespace
}  // namespace hubwire
