#include "transport/launch/command_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "platform/error.hpp"

namespace hubwire {
namespace {

/// The working directory, the program's file name and the arguments, each terminated by NUL.
std::string encode_own_command() {
  std::ifstream command_line("/proc/self/cmdline");
  std::string program;
  std::getline(command_line, program, '\0');
  std::ostringstream encoded;
  encoded << std::filesystem::current_path().string() << '\0'
          << std::filesystem::path(program).filename().string() << '\0' << command_line.rdbuf();
  return encoded.str();
}

std::vector<std::string> decode_command(const std::string& encoded) {
  std::vector<std::string> words;
  std::istringstream stream(encoded);
  for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
  return words;
}

std::string describe_command_difference(const std::vector<std::string>& expected,
                                        const std::vector<std::string>& actual, int rank) {
  if (expected.at(0) != actual.at(0)) {
    return fmt::format("rank 0 has the working directory '{}', but rank {} has '{}'", expected[0],
                       rank, actual[0]);
  }
  // The excerpts start one word before the first difference, which is usually the option's name.
  const auto common_count = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  const auto start = std::max<std::ptrdiff_t>(1, common_count - 1);
  return fmt::format("rank 0 has '{}', but rank {} has '{}'",
                     fmt::join(expected.begin() + start, expected.end(), " "), rank,
                     fmt::join(actual.begin() + start, actual.end(), " "));
}

}  // namespace

void validate_same_command(ControlPlane& control) {
  const auto compare_commands = [](const std::vector<std::string>& commands) {
    for (std::size_t rank = 1; rank < commands.size(); ++rank) {
      if (commands[rank] == commands[0]) continue;
      throw InputError(fmt::format(
          "the launcher's tasks run different commands, so they cannot form one job: {}; add "
          "--ranks 1 to run each task as an independent job",
          describe_command_difference(decode_command(commands[0]), decode_command(commands[rank]),
                                      static_cast<int>(rank))));
    }
    return std::string();
  };
  control.gather_and_broadcast(encode_own_command(), compare_commands);
}

}  // namespace hubwire
