#include "job/checkpoint/checkpoint_directory.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "io/string_table_builder.hpp"
#include "job/checkpoint/fingerprint.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// The `item_bytes` entry of a column of strings.
constexpr std::size_t kVariableItemSize = 0;

/// Up to 8 bytes of each item of a column. Columns are exchanged and stored as such slices.
struct ColumnSlice {
  std::byte* first;
  std::size_t stride;
  std::size_t size;
};

std::vector<ColumnSlice> split_into_slices(const std::vector<VertexColumn>& columns) {
  std::vector<ColumnSlice> slices;
  for (const auto& [bytes, item_bytes] : columns) {
    for (std::size_t offset = 0; offset < item_bytes; offset += 8) {
      slices.push_back({bytes.empty() ? nullptr : &bytes[offset], item_bytes,
                        std::min<std::size_t>(8, item_bytes - offset)});
    }
  }
  return slices;
}

std::vector<std::size_t> get_item_sizes(const std::vector<VertexColumn>& columns) {
  std::vector<std::size_t> sizes;
  sizes.reserve(columns.size());
  for (const VertexColumn& column : columns) sizes.push_back(column.item_bytes);
  return sizes;
}

}  // namespace

CheckpointDirectory::CheckpointDirectory(const CheckpointOptions& options, CheckpointKey key,
                                         RankContext& context)
    : files_(options.directory),
      interval_seconds_(options.every_seconds),
      key_(std::move(key)),
      context_(context) {
  if (!(interval_seconds_ >= 0)) {
    throw InputError(
        fmt::format("--checkpoint-every must be at least 0, but is {}", interval_seconds_));
  }
  const bool is_master = context.comm.rank() == 0;
  files_.open(is_master);
  const std::string text = broadcast(context.comm, is_master ? files_.read_manifest() : "");
  if (text.empty()) return;
  manifest_ = files_.parse_manifest(text);
  if (std::optional<CheckpointKey> migrated = migrate_checkpoint_key(manifest_->settings)) {
    manifest_->settings = std::move(*migrated);
    is_migrated_ = true;
  }
  validate_key();
}

void CheckpointDirectory::attach(const Fragment& fragment, FingerprintScope scope) {
  fragment_ = &fragment;
  scope_ = scope;
  if (manifest_) add_graph_fingerprint();
  if (is_migrated_ && manifest_->settings["graph"] ==
                          fmt::format("{:016x}", compute_fingerprint(fragment, {}, context_))) {
    manifest_->settings["graph"] = key_["graph"];
  }
  validate_key();
  save_stopwatch_.lap();
}

/// Takes a pass over all edges, so it is deferred until a job saves or resumes.
void CheckpointDirectory::add_graph_fingerprint() {
  if (key_.contains("graph")) return;
  key_["graph"] = fmt::format("{:016x}", compute_fingerprint(*fragment_, scope_, context_));
}

void CheckpointDirectory::validate_key() const {
  if (!manifest_) return;
  const auto get_value = [](const CheckpointKey& key, const std::string& name) {
    const auto entry = key.find(name);
    return entry == key.end() ? "default" : entry->second;
  };
  const auto compare_entry = [&](const std::string& name) {
    // The graph's fingerprint is not known before attach().
    if (name == "graph" && !key_.contains(name)) return;
    if (get_value(manifest_->settings, name) != get_value(key_, name)) {
      files_.reject(fmt::format("was made with a different {}", name));
    }
  };
  compare_entry("algorithm");
  for (const CheckpointKey* key : {&key_, &manifest_->settings}) {
    for (const auto& entry : *key) compare_entry(entry.first);
  }
}

bool CheckpointDirectory::is_due() const {
  return is_stop_requested() || save_stopwatch_.seconds() >= interval_seconds_;
}

void CheckpointDirectory::save(std::uint64_t step, std::vector<VertexColumn> columns) {
  Communicator& comm = context_.comm;
  const BlockDistribution& distribution = fragment_->dictionary.distribution;
  const std::uint64_t vertex_count = distribution.size(comm.rank());
  const std::vector<ColumnSlice> slices = split_into_slices(columns);
  Array<std::uint64_t> words(vertex_count * slices.size());
  std::uint64_t* next = words.data();
  for (const ColumnSlice& slice : slices) {
    Array<std::uint64_t> owned(fragment_->owned_count, 0);
    context_.pool.parallel_for(owned.size(), [&](std::size_t vertex) {
      std::memcpy(&owned[vertex], slice.first + vertex * slice.stride, slice.size);
    });
    const auto dictionary_shard =
        distribution.scatter<std::uint64_t>(fragment_->owned_ids(), owned.span(), context_);
    next = std::copy(dictionary_shard.begin(), dictionary_shard.end(), next);
  }
  commit(step, get_item_sizes(columns), words.span());
}

void CheckpointDirectory::save_strings(std::uint64_t step,
                                       std::span<const std::string_view> strings) {
  const StringTable dictionary_shard = scatter_strings(fragment_->dictionary.distribution,
                                                       fragment_->owned_ids(), strings, context_);
  Array<std::uint64_t> words(dictionary_shard.size() + (dictionary_shard.bytes.size() + 7) / 8, 0);
  std::uint64_t* const string_bytes = std::ranges::copy(dictionary_shard.ends, words.begin()).out;
  std::ranges::copy(dictionary_shard.bytes, reinterpret_cast<char*>(string_bytes));
  commit(step, {kVariableItemSize}, words.span());
}

void CheckpointDirectory::commit(std::uint64_t step, std::vector<std::size_t> item_bytes,
                                 std::span<const std::uint64_t> words) {
  Communicator& comm = context_.comm;
  const std::uint64_t vertex_count = fragment_->dictionary.distribution.size(comm.rank());
  add_graph_fingerprint();
  const std::uint64_t generation = manifest_ ? manifest_->generation + 1 : 1;
  files_.validate_lock();
  barrier(comm);
  const CheckpointManifest::Part part{vertex_count,
                                      files_.write_part(generation, comm.rank(), words)};
  manifest_ = {key_, generation, step, std::move(item_bytes), all_gather_one(comm, part)};
  if (comm.rank() == 0) files_.commit(*manifest_);
  // No rank gets past this before the commit, so the old parts are now unused.
  const bool should_stop = all_max(comm, is_stop_requested());
  files_.remove_part(generation - 1, comm.rank());
  // An earlier run may have had more ranks, or may have been killed during a save.
  if (!std::exchange(has_saved_, true) && comm.rank() == 0) files_.remove_other_parts(generation);
  if (should_stop) {
    barrier(comm);
    throw RunError(fmt::format("stopped by SIGTERM; the same command resumes from {}",
                               files_.directory().string()));
  }
  save_stopwatch_.lap();
}

/// Reads the saved slices of this rank's dictionary shard from the parts that overlap it.
Array<std::uint64_t> CheckpointDirectory::read_dictionary_shard(std::size_t slice_count) const {
  const BlockDistribution& distribution = fragment_->dictionary.distribution;
  const std::uint64_t first = distribution.start(context_.comm.rank());
  const std::uint64_t vertex_count = distribution.size(context_.comm.rank());
  Array<std::uint64_t> words(vertex_count * slice_count);
  std::uint64_t part_first = 0;
  for (std::size_t part = 0; part < manifest_->parts.size(); ++part) {
    const std::uint64_t part_vertex_count = manifest_->parts[part].vertices;
    const std::uint64_t begin = std::max(first, part_first);
    const std::uint64_t end = std::min(first + vertex_count, part_first + part_vertex_count);
    if (begin < end) {
      const auto saved = files_.read_part(*manifest_, part, part_vertex_count * slice_count);
      for (std::size_t slice = 0; slice < slice_count; ++slice) {
        std::copy_n(&saved[slice * part_vertex_count + begin - part_first], end - begin,
                    &words[slice * vertex_count + begin - first]);
      }
    }
    part_first += part_vertex_count;
  }
  return words;
}

std::optional<std::uint64_t> CheckpointDirectory::restore(std::vector<VertexColumn> columns) {
  if (!manifest_) return std::nullopt;
  if (manifest_->item_bytes != get_item_sizes(columns))
    files_.reject("has columns of different item sizes");
  const BlockDistribution& distribution = fragment_->dictionary.distribution;
  const std::uint64_t vertex_count = distribution.size(context_.comm.rank());
  const std::vector<ColumnSlice> slices = split_into_slices(columns);
  const Array<std::uint64_t> words = read_dictionary_shard(slices.size());
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const auto owned = distribution.gather(
        fragment_->owned_ids(), words.span().subspan(i * vertex_count, vertex_count), context_);
    context_.pool.parallel_for(owned.size(), [&, slice = slices[i]](std::size_t vertex) {
      std::memcpy(slice.first + vertex * slice.stride, &owned[vertex], slice.size);
    });
  }
  is_resumed_ = true;
  return manifest_->step;
}

bool CheckpointDirectory::holds_strings() const {
  return manifest_ && manifest_->item_bytes == std::vector{kVariableItemSize};
}

std::optional<std::uint64_t> CheckpointDirectory::restore_strings(StringTable& strings) {
  if (!holds_strings()) return std::nullopt;
  const BlockDistribution& distribution = fragment_->dictionary.distribution;
  const std::uint64_t first = distribution.start(context_.comm.rank());
  const std::uint64_t last = first + distribution.size(context_.comm.rank());
  StringTableBuilder dictionary_shard;
  std::uint64_t part_first = 0;
  for (std::size_t part = 0; part < manifest_->parts.size(); ++part) {
    const std::uint64_t count = manifest_->parts[part].vertices;
    const std::uint64_t end = std::min(last, part_first + count);
    if (std::uint64_t vertex = std::max(first, part_first); vertex < end) {
      const auto words =
          files_.read_part(*manifest_, part, files_.get_part_word_count(*manifest_, part));
      const std::string_view bytes(reinterpret_cast<const char*>(words.data() + count),
                                   words.span().subspan(count).size_bytes());
      for (; vertex < end; ++vertex) {
        const std::uint64_t start = vertex == part_first ? 0 : words[vertex - part_first - 1];
        dictionary_shard.add(bytes.substr(start, words[vertex - part_first] - start));
      }
    }
    part_first += count;
  }
  strings = gather_strings(distribution, fragment_->owned_ids(), dictionary_shard.take(), context_);
  is_resumed_ = true;
  return manifest_->step;
}

void CheckpointDirectory::remove() {
  const int rank = context_.comm.rank();
  files_.validate_lock();
  if (rank == 0) files_.remove_manifest();
  barrier(context_.comm);
  if (manifest_) files_.remove_part(manifest_->generation, rank);
  barrier(context_.comm);
  if (rank == 0) files_.remove_other_parts(std::nullopt);
}

}  // namespace hubwire
