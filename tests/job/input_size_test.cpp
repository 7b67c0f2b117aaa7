#include "job/input_size.hpp"

#include <gtest/gtest.h>

#include "tests/platform/scratch_directory.hpp"

namespace hubwire {
namespace {

using InputSizeTest = ScratchDirectoryTest;

TEST_F(InputSizeTest, SumsPartsAndScalesCompressedFiles) {
  for (const char* name : {"parts/a.txt", "parts/b.txt", "c.txt.gz"}) {
    write_file(name, "");
    std::filesystem::resize_file(directory_ + "/" + name, 600 << 20);
  }
  EXPECT_TRUE(is_small_input(directory_ + "/parts/a.txt"));
  EXPECT_TRUE(is_small_input(directory_ + "/parts/a*"));
  for (const char* name : {"/parts", "/parts/*.txt", "/c.txt.gz", "/missing"}) {
    EXPECT_FALSE(is_small_input(directory_ + name)) << name;
  }
}

}  // namespace
}  // namespace hubwire
