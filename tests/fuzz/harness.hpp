#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "io/read_graph.hpp"
#include "io/shard_table.hpp"
#include "platform/error.hpp"

namespace hubwire {

inline void require_invariant(bool condition) {
  if (!condition) std::abort();
}

/// A temporary directory for the files that the readers open.
class TempDirectory {
 public:
  TempDirectory() { require_invariant(mkdtemp(path_.data()) != nullptr); }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() { std::filesystem::remove_all(path_); }

  const std::string& get_path() const { return path_; }

  std::string write_file(const std::string& name, std::string_view contents) const {
    const std::filesystem::path file = path_ + '/' + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << contents;
    return file;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "hubwire-fuzz-XXXXXX";
};

/// Reading must give an InputError, or a shard whose every id, weight and field can be looked up.
inline void read_and_validate(const ReadOptions& options) {
  ThreadPool pool(1);
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  EdgeShard shard;
  try {
    shard = read_graph(options, context);
  } catch (const InputError&) {
    return;
  }
  for (const EdgeChunk& chunk : shard.chunks) {
    require_invariant(chunk.weights.size() == (shard.description.weighted ? chunk.size() : 0));
    for (const double weight : chunk.weights) {
      require_invariant(weight >= 0 || options.weights == WeightUse::keep);
    }
  }
  for (const ShardTable::Of kind : {ShardTable::Of::vertices, ShardTable::Of::edges}) {
    const ShardTable table(shard, kind, 100);
    std::string records;
    for (std::size_t block = 0; block < table.get_block_count(); ++block) {
      table.for_each_row(block, [&](auto row) { table.get_schema().append_record(row, records); });
    }
    for (std::string_view rest = records; !rest.empty();) {
      require_invariant(table.get_schema().take_record(rest).has_value());
    }
  }
}

}  // namespace hubwire
