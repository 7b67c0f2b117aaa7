#pragma once

#include <optional>
#include <string>

#include "core/string_checkpoints.hpp"
#include "graph/fragment.hpp"
#include "job/checkpoint/checkpoint_files.hpp"
#include "job/checkpoint/fingerprint.hpp"
#include "platform/stopwatch.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

struct CheckpointOptions {
  /// Empty: progress is not saved.
  std::string directory;
  double every_seconds = 300;
};

/// A job's checkpoints. Values are saved in id order, so that it can resume with another rank
/// count. A save is due every `every_seconds`, and after SIGTERM, when it also ends the job.
class CheckpointDirectory final : public StringCheckpoints {
 public:
  /// Collective. Rejects a checkpoint that was made with a different `key`.
  CheckpointDirectory(const CheckpointOptions& options, CheckpointKey key, RankContext& context);

  /// Collective, and must precede the methods below. Rejects the checkpoint of another graph.
  void attach(const Fragment& fragment, FingerprintScope scope = {});

  bool is_due() const override;
  void save(std::uint64_t step, std::vector<VertexColumn> columns) override;
  std::optional<std::uint64_t> restore(std::vector<VertexColumn> columns) override;

  void save_strings(std::uint64_t step, std::span<const std::string_view> strings) override;
  std::optional<std::uint64_t> restore_strings(StringTable& strings) override;
  bool holds_strings() const;

  bool is_resumed() const { return is_resumed_; }
  /// Deletes the checkpoint, once the result is committed. Collective.
  void remove();

 private:
  void commit(std::uint64_t step, std::vector<std::size_t> item_bytes,
              std::span<const std::uint64_t> words);
  void add_graph_fingerprint();
  void validate_key() const;
  Array<std::uint64_t> read_dictionary_shard(std::size_t slice_count) const;

  CheckpointFiles files_;
  double interval_seconds_;
  CheckpointKey key_;
  RankContext& context_;
  const Fragment* fragment_ = nullptr;
  FingerprintScope scope_;
  /// The manifest's key was migrated, so its fingerprint covers all of the graph's columns.
  bool is_migrated_ = false;
  std::optional<CheckpointManifest> manifest_;
  Stopwatch save_stopwatch_;
  bool is_resumed_ = false;
  bool has_saved_ = false;
};

}  // namespace hubwire
