#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <string>

#include "io/output_file.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// Appends blocks of bytes from all ranks to one file.
///
/// If every rank can open the file and its file system keeps concurrent writes coherent, each rank
/// writes its own range of it. Otherwise the blocks are sent to rank 0.
class BlockWriter {
 public:
  /// Sets `bytes`, whose capacity is reused, to the contents of the block `index`.
  using EncodeBlock = absl::FunctionRef<void(std::size_t index, std::string& bytes)>;

  /// `file_on_rank_0` must still be empty. Collective.
  BlockWriter(OutputFile* file_on_rank_0, RankContext& context);
  BlockWriter(const BlockWriter&) = delete;
  BlockWriter& operator=(const BlockWriter&) = delete;
  ~BlockWriter();

  /// Encodes and compresses this rank's blocks on all threads, and appends all ranks' blocks in
  /// order of rank and index. Collective.
  void write_blocks(std::size_t block_count, EncodeBlock encode);
  /// Rank 0 may commit the file after this. Collective.
  void finish();

 private:
  void open_on_all_ranks();
  void write_in_parallel(std::size_t block_count, EncodeBlock encode);
  void write_through_rank_0(std::size_t block_count, EncodeBlock encode);

  OutputFile* file_;
  RankContext& context_;
  Compression compression_;
  std::string error_prefix_;
  bool is_shared_ = false;
  /// This rank's descriptor of a shared file; rank 0 uses `file_`.
  int descriptor_ = -1;
};

}  // namespace hubwire
