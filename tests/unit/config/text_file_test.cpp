#include "config/text_file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/temporary_folder.hpp"

namespace weft {
namespace {

TEST(WriteFile, ALinkStaysALink) {
  const testing::TemporaryFolder folder;
  std::filesystem::create_symlink(folder.write("real", "old\n"), folder.path("link"));
  ASSERT_FALSE(write_file_atomically(folder.path("link"), "new\n"));
  EXPECT_TRUE(std::filesystem::is_symlink(folder.path("link")));
  Diagnostics diagnostics;
  EXPECT_EQ(read_text_file(folder.path("real"), diagnostics).value().text(), "new\n");
}

TEST(WriteFile, APipeIsWrittenToAndNotReplaced) {
  const testing::TemporaryFolder folder;
  const std::string pipe = folder.path("pipe");
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const int reader = ::open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  EXPECT_FALSE(write_file_atomically(pipe, "new"));
  std::string received(8, '\0');
  EXPECT_EQ(::read(reader, received.data(), received.size()), 3);
  EXPECT_TRUE(std::filesystem::is_fifo(pipe));
  ::close(reader);
}

}  // namespace
}  // namespace weft
