#include "io/block_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

struct alignas(64) EncodedBlock {
  std::string bytes;
};

/// Encodes blocks a window at a time. Thread 0 consumes one window while the others encode the
/// next.
class BlockPipeline {
 public:
  BlockPipeline(std::size_t block_count, BlockWriter::EncodeBlock encode, RankContext& context)
      : block_count_(block_count), encode_(encode), context_(context) {
    advance([](std::string_view) {});
  }

  void drain(absl::FunctionRef<void(std::string_view)> consume) {
    while (!ready_.empty()) advance(consume);
  }

 private:
  void advance(absl::FunctionRef<void(std::string_view)> consume) {
    constexpr std::size_t kBlocksPerThread = 4;
    next_.resize(std::min(kBlocksPerThread * context_.pool.size(), block_count_ - encoded_count_));
    std::atomic<std::size_t> next_index = 0;
    const auto work = [&](int thread_index) {
      if (thread_index == 0) {
        for (const EncodedBlock& block : ready_) consume(block.bytes);
      }
      for (std::size_t index = next_index++; index < next_.size(); index = next_index++) {
        encode_(encoded_count_ + index, next_[index].bytes);
      }
    };
    if (next_.size() > 1) {
      context_.pool.run(work);
    } else {
      work(0);
    }
    encoded_count_ += next_.size();
    ready_.swap(next_);
  }

  std::size_t block_count_;
  BlockWriter::EncodeBlock encode_;
  RankContext& context_;
  std::size_t encoded_count_ = 0;
  std::vector<EncodedBlock> ready_;
  std::vector<EncodedBlock> next_;
};

/// Lustre, GPFS and CephFS. An NFS client writes back whole pages, over its neighbor's bytes.
bool has_coherent_clients(int descriptor) {
  constexpr std::array<std::int64_t, 3> kMagicNumbers = {0x0BD00BD0, 0x47504653, 0x00C36400};
  struct statfs status {};
  return fstatfs(descriptor, &status) == 0 && std::ranges::count(kMagicNumbers, status.f_type) > 0;
}

/// Returns a descriptor if `path` is the file that holds just `token`, else -1.
int open_file_with_token(const std::string& path, const std::string& token) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size != std::ssize(token)) {
    return -1;
  }
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  std::string contents(token.size(), '\0');
  if (descriptor < 0) return -1;
  if (pread(descriptor, contents.data(), contents.size(), 0) >= 0 && contents == token)
    return descriptor;
  close(descriptor);
  return -1;
}

bool write_fully_at(int descriptor, std::string_view bytes, std::uint64_t offset) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
    offset += std::max<ssize_t>(count, 0);
  }
  return true;
}

}  // namespace

BlockWriter::BlockWriter(OutputFile* file_on_rank_0, RankContext& context)
    : file_(context.comm.rank() == 0 ? file_on_rank_0 : nullptr),
      context_(context),
      compression_(
          all_max(context.comm, file_ != nullptr ? file_->get_compression() : Compression::none)) {
  if (context.comm.size() > 1 && all_max(context.comm, file_ != nullptr && file_->is_staged())) {
    open_on_all_ranks();
  }
}

BlockWriter::~BlockWriter() {
  if (descriptor_ >= 0) close(descriptor_);
}

void BlockWriter::open_on_all_ranks() {
  Communicator& comm = context_.comm;
  std::string token;
  std::array<std::string, 2> paths;
  if (file_ != nullptr) {
    error_prefix_ = "cannot write " + file_->get_display_name();
    std::random_device random;
    token = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
    const int descriptor = file_->get_descriptor();
    if (!write_fully_at(descriptor, token, 0)) throw RunError(format_errno(error_prefix_));
    // Ranks on this host reach even an anonymous file through /proc.
    paths = {fmt::format("/proc/{}/fd/{}", getpid(), descriptor),
             has_coherent_clients(descriptor) ? file_->get_staging_path() : ""};
  }
  error_prefix_ = broadcast(comm, error_prefix_);
  token = broadcast(comm, token);
  for (std::string& path : paths) {
    path = broadcast(comm, path);
    if (file_ == nullptr && descriptor_ < 0) descriptor_ = open_file_with_token(path, token);
  }
  is_shared_ = all_min(comm, file_ != nullptr || descriptor_ >= 0);
  if (file_ != nullptr && ftruncate(file_->get_descriptor(), 0) != 0) {
    throw RunError(format_errno(error_prefix_));
  }
}

void BlockWriter::write_blocks(std::size_t block_count, EncodeBlock encode) {
  context_.progress.begin("writing", block_count);
  const auto encode_and_compress = [&](std::size_t index, std::string& bytes) {
    encode(index, bytes);
    if (compression_ != Compression::none) bytes = compress_block(bytes, compression_);
    context_.progress.advance(1);
  };
  if (is_shared_) {
    write_in_parallel(block_count, encode_and_compress);
  } else {
    write_through_rank_0(block_count, encode_and_compress);
  }
}

void BlockWriter::write_in_parallel(std::size_t block_count, EncodeBlock encode) {
  // A rank's offset depends on the sizes of all lower ranks' blocks, so it must hold its own.
  std::vector<EncodedBlock> blocks(block_count);
  std::vector<EncodedBlock> scratch(context_.pool.size());
  context_.pool.parallel_for_tasks(block_count, [&](std::size_t index, int thread_index) {
    encode(index, scratch[thread_index].bytes);
    blocks[index] = scratch[thread_index];
  });
  const int descriptor = file_ != nullptr ? file_->get_descriptor() : descriptor_;
  std::vector<std::uint64_t> offsets = {
      file_ != nullptr ? static_cast<std::uint64_t>(lseek(descriptor, 0, SEEK_CUR)) : 0};
  for (const EncodedBlock& block : blocks) offsets.push_back(offsets.back() + block.bytes.size());
  const std::vector<std::uint64_t> sizes = all_gather_one(context_.comm, offsets.back());
  const std::uint64_t rank_offset =
      std::reduce(sizes.begin(), sizes.begin() + context_.comm.rank());
  context_.pool.parallel_for_tasks(block_count, [&](std::size_t index, int) {
    if (!write_fully_at(descriptor, std::exchange(blocks[index].bytes, {}),
                        rank_offset + offsets[index])) {
      throw RunError(format_errno(error_prefix_));
    }
  });
  if (file_ != nullptr)
    lseek(descriptor, static_cast<off_t>(std::reduce(sizes.begin(), sizes.end())), SEEK_SET);
}

void BlockWriter::write_through_rank_0(std::size_t block_count, EncodeBlock encode) {
  BlockPipeline pipeline(block_count, encode, context_);
  for (int sender = 0; sender < context_.comm.size(); ++sender) {
    Exchange<char> exchange(context_.comm, [&](int, std::span<const char> bytes) {
      file_->write_raw({bytes.data(), bytes.size()});
    });
    if (sender == context_.comm.rank())
      pipeline.drain([&](std::string_view bytes) { exchange.send(0, bytes); });
    exchange.finish();
  }
}

void BlockWriter::finish() {
  if (descriptor_ >= 0 && close(std::exchange(descriptor_, -1)) != 0)
    throw RunError(format_errno(error_prefix_));
  if (is_shared_) barrier(context_.comm);
}

}  // namespace hubwire
