#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/read_graph.hpp"

namespace hubwire {

/// A graph as text, gathered from all ranks in order. An edge is "source>target", then "=weight"
/// and "|field" for each that it has; a vertex is its id and then its fields.
struct GraphText {
  GraphDescription description;
  std::vector<std::string> edges;
  std::vector<std::string> vertices;
  std::vector<std::size_t> edges_by_rank;
};

/// Runs `body` on every rank of a job with two threads per rank.
void run_with_ranks(int rank_count, const std::function<void(RankContext&)>& body);

GraphText read_as_text(const ReadOptions& options, int rank_count = 1);

/// The message of the InputError that reading gives, or "no error".
std::string get_read_error(const ReadOptions& options, int rank_count = 1);

std::string read_file_contents(const std::string& path);
std::vector<std::string> sort_strings(std::vector<std::string> items);

/// Runs each test in an empty temporary directory.
class InTempDirectory : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Creates a file and its directory, and returns its path.
  static std::string write_file(const std::string& path, std::string_view contents);
  static std::vector<std::string> list_file_names(const std::string& directory);

 private:
  std::filesystem::path original_directory_;
  std::filesystem::path directory_;
};

}  // namespace hubwire
