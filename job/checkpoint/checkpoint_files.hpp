#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "job/checkpoint/checkpoint_key.hpp"
#include "job/checkpoint/directory_lock.hpp"
#include "platform/array.hpp"

namespace hubwire {

struct CheckpointManifest {
  struct Part {
    std::uint64_t vertices;
    std::uint64_t checksum;
  };

  CheckpointKey settings;
  /// Incremented by each save, so that it never overwrites the previous save's files.
  std::uint64_t generation = 0;
  std::uint64_t step = 0;
  /// Indexed by column.
  std::vector<std::size_t> item_bytes;
  /// In id order.
  std::vector<Part> parts;

  std::string to_text() const;
};

/// The files of a checkpoint directory, in the format of docs/checkpoints.md. Nothing is
/// collective.
class CheckpointFiles {
 public:
  explicit CheckpointFiles(std::filesystem::path directory) : directory_(std::move(directory)) {}
  CheckpointFiles(const CheckpointFiles&) = delete;
  CheckpointFiles& operator=(const CheckpointFiles&) = delete;
  ~CheckpointFiles();

  const std::filesystem::path& directory() const { return directory_; }

  /// Creates the directory if necessary. With `should_lock`, excludes other jobs while this object
  /// exists.
  void open(bool should_lock);
  /// Throws RunError if this object has the lock and another job has taken the directory anyway.
  void validate_lock() const;

  /// Empty if there is no checkpoint.
  std::string read_manifest() const;
  CheckpointManifest parse_manifest(const std::string& text) const;
  /// The size of the part's file, or 0 if it is missing.
  std::size_t get_part_word_count(const CheckpointManifest& manifest, std::size_t part) const;
  Array<std::uint64_t> read_part(const CheckpointManifest& manifest, std::size_t part,
                                 std::size_t word_count) const;

  /// Returns the checksum.
  std::uint64_t write_part(std::uint64_t generation, std::size_t part,
                           std::span<const std::uint64_t> words) const;
  /// Atomically makes a save take effect.
  void commit(const CheckpointManifest& manifest) const;

  void remove_manifest() const;
  void remove_part(std::uint64_t generation, std::size_t part) const;
  /// Lists the directory, which is slow on a network file system, so only one rank calls it.
  void remove_other_parts(std::optional<std::uint64_t> kept_generation) const;

  /// Throws the InputError for a checkpoint that cannot be used.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  std::filesystem::path make_part_path(std::uint64_t generation, std::size_t part) const;
  void write_durably(const std::filesystem::path& path, std::string_view bytes) const;

  std::filesystem::path directory_;
  int descriptor_ = -1;
  std::optional<DirectoryLock> lock_;
};

}  // namespace hubwire
