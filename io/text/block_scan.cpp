#include "io/text/block_scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "io/even_ranges.hpp"
#include "io/input/input_stream.hpp"
#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

std::uint64_t count_lines_before(const std::string& path, std::uint64_t offset) {
  const InputFile file(path);
  std::string window;
  std::uint64_t count = 0;
  bool ends_with_return = false;
  for (std::uint64_t begin = 0; begin < offset; begin += window.size()) {
    window.resize(std::min<std::uint64_t>(kMaxBlockBytes, offset - begin));
    file.read_at(begin, window);
    count += count_lines(window) - (ends_with_return && window.front() == '\n' ? 1 : 0);
    ends_with_return = window.back() == '\r';
  }
  return count;
}

class BlockScan {
 public:
  BlockScan(TextFiles& files, const BlockRules& rules, ParseBlock parse, RankContext& context)
      : files_(files),
        rules_(rules),
        parse_(parse),
        context_(context),
        buffers_(context.pool.size()) {}

  bool run(bool is_sequential) {
    std::vector<std::uint64_t> splittable_sizes(files_.parts.size());
    std::vector<std::size_t> streamed_parts;
    for (std::size_t index = 0; index < files_.parts.size(); ++index) {
      if (files_.parts[index].is_splittable && !is_sequential) {
        splittable_sizes[index] = files_.parts[index].size;
      } else {
        streamed_parts.push_back(index);
      }
    }
    scan_ranges(splittable_sizes, streamed_parts.empty());
    if (streamed_parts.size() >= static_cast<std::size_t>(context_.comm.size())) {
      scan_local_streams(streamed_parts);
    } else if (!streamed_parts.empty()) {
      distribute_streams(streamed_parts);
    }
    return resolve_error();
  }

 private:
  /// A part index and an offset.
  using SortKey = std::pair<std::uint64_t, std::uint64_t>;

  struct BlockError {
    BlockPosition position;
    std::uint64_t line_index;
    std::string message;
    bool is_open_quote;
  };

  struct SharedStream {
    std::mutex mutex;
    std::unique_ptr<BlockStream> stream;
    bool is_at_end = false;
  };

  static SortKey get_sort_key(const BlockPosition& position) {
    return {position.part_index, position.offset};
  }

  bool is_after_error(SortKey key) {
    const std::scoped_lock lock(error_mutex_);
    return first_error_ && get_sort_key(first_error_->position) < key;
  }

  // Runs `work` on `block`, and records its ParseError if that is the first in the input so far.
  template <class Work>
  bool run_recording_error(const TextBlock& block, const Work& work) {
    try {
      work();
      return true;
    } catch (const ParseError& error) {
      const std::scoped_lock lock(error_mutex_);
      if (!first_error_ || get_sort_key(block.position) < get_sort_key(first_error_->position)) {
        first_error_ = {block.position, count_lines({block.text.data(), error.position}),
                        error.what(), error.is_open_quote};
      }
      return false;
    }
  }

  void parse_block(const TextBlock& block, int thread_index) {
    if (block.text.empty()) return;
    run_recording_error(block, [&] { parse_(block, thread_index); });
    context_.progress.advance(block.text.size());
  }

  void scan_ranges(const std::vector<std::uint64_t>& sizes, bool is_total_known) {
    const std::vector<PartRange> ranges = get_part_ranges(sizes, context_.comm);
    std::uint64_t total_size = 0;
    for (const PartRange& range : ranges) total_size += range.end - range.begin;
    context_.progress.begin("reading", is_total_known ? total_size : 0);

    const std::uint64_t block_size =
        std::clamp(total_size / (8 * buffers_.size()), kMinBlockBytes, kMaxBlockBytes);
    std::vector<PartRange> tasks;
    for (const PartRange& range : ranges) {
      for (std::uint64_t begin = range.begin; begin < range.end; begin += block_size) {
        tasks.push_back({range.part, begin, std::min(range.end, begin + block_size)});
      }
    }
    context_.pool.parallel_for_tasks(tasks.size(), [&](std::size_t index, int thread_index) {
      const PartRange& task = tasks[index];
      if (is_after_error({task.part, task.begin})) return;
      const InputFile file(files_.parts[task.part].path);
      if (file.size() != files_.parts[task.part].size) {
        throw InputError(file.name() + " changed while being read, or differs between hosts");
      }
      TextBlock block{.position = {.part_index = task.part}};
      const bool is_read = run_recording_error(block, [&] {
        read_range(file, task.begin, task.end, rules_, buffers_[thread_index], block);
      });
      if (is_read) parse_block(block, thread_index);
    });
  }

  bool read_block(SharedStream& shared, std::size_t part_index, TextBuffer& buffer,
                  TextBlock& block) {
    const std::scoped_lock lock(shared.mutex);
    if (shared.is_at_end) return false;
    // Stays set if reading throws, so that no other thread uses a broken stream.
    shared.is_at_end = true;
    if (files_.open_stream) shared.stream = std::move(files_.open_stream);
    if (!shared.stream) {
      shared.stream = std::make_unique<BlockStream>(
          open_input_stream(files_.parts[part_index].path, files_.encoding).source, part_index);
    }
    run_recording_error(
        block, [&] { shared.is_at_end = !shared.stream->read_block(rules_, buffer, block); });
    shared.is_at_end = shared.is_at_end || is_after_error(get_sort_key(block.position));
    if (shared.is_at_end) shared.stream.reset();
    return !shared.is_at_end;
  }

  // Each stream is read by the rank whose range of bytes contains its midpoint.
  void scan_local_streams(const std::vector<std::size_t>& streamed_parts) {
    std::uint64_t total_size = 1;
    for (const std::size_t index : streamed_parts) total_size += files_.parts[index].size;
    const auto [first, last] = get_even_range(total_size, context_.comm);
    std::vector<std::size_t> local_parts;
    std::uint64_t offset = 0;
    for (const std::size_t index : streamed_parts) {
      const std::uint64_t midpoint = offset + files_.parts[index].size / 2;
      if (midpoint >= first && midpoint < last) local_parts.push_back(index);
      offset += files_.parts[index].size;
    }
    std::vector<SharedStream> streams(local_parts.size());
    std::atomic<std::size_t> next_unopened = 0;
    context_.pool.run([&](int thread_index) {
      const auto drain_stream = [&](std::size_t index) {
        TextBlock block;
        while (read_block(streams[index], local_parts[index], buffers_[thread_index], block)) {
          context_.pool.check_cancelled();
          parse_block(block, thread_index);
        }
      };
      for (std::size_t index = next_unopened++; index < streams.size(); index = next_unopened++) {
        drain_stream(index);
      }
      // With no stream left to open, parse while another thread decompresses.
      for (std::size_t index = 0; index < streams.size(); ++index) drain_stream(index);
    });
  }

  // With n streams and more ranks, rank s reads stream s and sends its blocks round-robin to the
  // ranks s, s + n and so on, so that no rank holds most of the graph.
  void distribute_streams(const std::vector<std::size_t>& streamed_parts) {
    Communicator& comm = context_.comm;
    const auto stream_count = static_cast<int>(streamed_parts.size());
    SharedStream local{.is_at_end = comm.rank() >= stream_count};
    TextBuffer send_buffer;
    const std::size_t blocks_per_round = all_min(comm, buffers_.size());
    for (bool has_more = true; has_more;) {
      std::size_t block_count = 0;
      for (; has_more && block_count < blocks_per_round; ++block_count) {
        TextBuffer& receive_buffer = buffers_[block_count];
        receive_buffer.truncate(0);
        Exchange<char> exchange(comm, [&](int, std::span<const char> bytes) {
          receive_buffer.append({bytes.data(), bytes.size()});
        });
        TextBlock block;
        for (int peer = comm.rank(); peer < comm.size() && !local.is_at_end; peer += stream_count) {
          if (!read_block(local, streamed_parts[comm.rank()], send_buffer, block)) break;
          exchange.send(peer, block.text);
          exchange.send(peer,
                        {reinterpret_cast<const char*>(&block.position), sizeof block.position});
        }
        has_more = exchange.finish(!local.is_at_end, std::logical_or());
      }
      context_.pool.parallel_for_tasks(block_count, [&](std::size_t index, int thread_index) {
        parse_block(decode_received_block(buffers_[index]), thread_index);
      });
    }
  }

  static TextBlock decode_received_block(TextBuffer& buffer) {
    TextBlock block;
    if (buffer.size() < sizeof block.position) return block;
    const std::size_t text_size = buffer.size() - sizeof block.position;
    std::memcpy(&block.position, buffer.view().data() + text_size, sizeof block.position);
    buffer.truncate(text_size);
    block.text = buffer.pad();
    return block;
  }

  // Throws the first error of any rank, unless a sequential pass may make it disappear.
  bool resolve_error() {
    struct Candidate {
      std::uint64_t part_index = std::numeric_limits<std::uint64_t>::max();
      std::uint64_t offset = 0;
      int rank = -1;
      bool needs_sequential_pass = false;
      auto operator<=>(const Candidate&) const = default;
    };
    Candidate first;
    if (first_error_) {
      const BlockPosition& position = first_error_->position;
      first = {position.part_index, position.offset, context_.comm.rank(),
               first_error_->is_open_quote && !position.preceding_line_count};
    }
    first = all_min(context_.comm, first);
    if (first.rank < 0) return true;
    if (first.needs_sequential_pass) return false;
    std::string message;
    if (first_error_ && first.rank == context_.comm.rank()) {
      const std::string& path = files_.parts[first.part_index].path;
      const std::optional<std::uint64_t> known_count = first_error_->position.preceding_line_count;
      const std::uint64_t line_count =
          known_count ? *known_count : count_lines_before(path, first.offset);
      message =
          format_line_error(path, line_count + first_error_->line_index + 1, first_error_->message);
    }
    throw InputError(broadcast(context_.comm, message, first.rank));
  }

  TextFiles& files_;
  const BlockRules& rules_;
  ParseBlock parse_;
  RankContext& context_;
  std::vector<TextBuffer> buffers_;
  std::mutex error_mutex_;
  std::optional<BlockError> first_error_;
};

}  // namespace

bool scan_blocks(TextFiles& files, const BlockRules& rules, bool is_sequential, ParseBlock parse,
                 RankContext& context) {
  return BlockScan(files, rules, parse, context).run(is_sequential);
}

std::string format_line_error(const std::string& path, std::uint64_t line_number,
                              std::string_view message) {
  return fmt::format("{}:{}: {}", get_input_name(path), line_number, message);
}

}  // namespace hubwire
