#include "fixture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>

#include "io/shard_table.hpp"
#include "platform/error.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

void append_field_text(std::string& text, const FieldValue& field) {
  std::visit(
      [&]<class Value>(Value value) {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          text += "null";
        } else if constexpr (std::is_same_v<Value, bool>) {
          text += value ? "yes" : "no";
        } else if constexpr (std::is_same_v<Value, std::string_view>) {
          text += value;
        } else {
          text += fmt::to_string(value);
        }
      },
      field);
}

std::vector<std::string> format_rows(const EdgeShard& shard, ShardTable::Of kind) {
  const ShardTable table(shard, kind, 1000);
  std::vector<std::string> rows;
  for (std::size_t block = 0; block < table.get_block_count(); ++block) {
    table.for_each_row(block, [&](std::span<const FieldValue> row) {
      std::string& text = rows.emplace_back();
      for (std::size_t column = 0; column < row.size(); ++column) {
        const bool target = column == 1 && kind == ShardTable::Of::edges;
        if (column > 0) text += target ? '>' : column == table.get_weight_column() ? '=' : '|';
        append_field_text(text, row[column]);
      }
    });
  }
  return rows;
}

// An unused name could become a spurious vertex.
bool uses_all_names(const EdgeShard& shard) {
  if (!shard.description.ids.has_string_keys()) return shard.names.empty();
  std::vector<bool> used(shard.names.size());
  for (const std::uint64_t id : shard.declared) used.at(id) = true;
  for (const EdgeChunk& chunk : shard.chunks) {
    for (const auto edge : chunk.narrow) used.at(edge.source) = used.at(edge.target) = true;
  }
  return std::find(used.begin(), used.end(), false) == used.end();
}

}  // namespace

void run_with_ranks(int rank_count, const std::function<void(RankContext&)>& body) {
  if (rank_count > 1) return run_job_in_threads({.ranks = rank_count, .threads = 2}, body);
  ThreadPool pool(2);
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  body(context);
}

GraphText read_as_text(const ReadOptions& options, int rank_count) {
  std::vector<EdgeShard> shards(rank_count);
  run_with_ranks(rank_count, [&](RankContext& context) {
    shards[context.comm.rank()] = read_graph(options, context);
  });
  GraphText graph{.description = shards[0].description};
  for (const EdgeShard& shard : shards) {
    EXPECT_EQ(shard.description.assumptions, graph.description.assumptions);
    EXPECT_EQ(shard.description.edge_schema, graph.description.edge_schema);
    EXPECT_TRUE(uses_all_names(shard));
    const std::size_t before = graph.edges.size();
    std::ranges::move(format_rows(shard, ShardTable::Of::edges), std::back_inserter(graph.edges));
    std::ranges::move(format_rows(shard, ShardTable::Of::vertices),
                      std::back_inserter(graph.vertices));
    graph.edges_by_rank.push_back(graph.edges.size() - before);
  }
  return graph;
}

std::string get_read_error(const ReadOptions& options, int rank_count) {
  try {
    read_as_text(options, rank_count);
    return "no error";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string read_file_contents(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

std::vector<std::string> sort_strings(std::vector<std::string> items) {
  std::ranges::sort(items);
  return items;
}

void InTempDirectory::SetUp() {
  std::string name = std::filesystem::temp_directory_path() / "hubwire-io-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  original_directory_ = std::filesystem::current_path();
  directory_ = name;
  std::filesystem::current_path(directory_);
}

void InTempDirectory::TearDown() {
  std::filesystem::current_path(original_directory_);
  std::filesystem::remove_all(directory_);
}

std::string InTempDirectory::write_file(const std::string& path, std::string_view contents) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  std::ofstream(path) << contents;
  return path;
}

std::vector<std::string> InTempDirectory::list_file_names(const std::string& directory) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    names.push_back(entry.path().filename());
  }
  return sort_strings(names);
}

}  // namespace hubwire
