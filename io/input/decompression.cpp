#include "io/input/decompression.hpp"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>

#include "platform/array.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// Decodes one member (gzip) or frame (zstd) of a compressed file.
class MemberDecoder {
 public:
  enum class Status : std::uint8_t { in_progress, finished, corrupt };

  MemberDecoder() = default;
  MemberDecoder(const MemberDecoder&) = delete;
  MemberDecoder& operator=(const MemberDecoder&) = delete;
  virtual ~MemberDecoder() = default;

  /// Removes the consumed bytes from `input` and the filled bytes from `output`.
  virtual Status decode(std::span<char>& input, std::span<char>& output) = 0;
};

// ISA-L, bzip2 and xz have the same names for their cursors, and the first two 32-bit sizes.
template <class Stream, class Call>
auto call_with_cursors(Stream& stream, std::span<char>& input, std::span<char>& output,
                       const Call& call) {
  const std::size_t output_size = std::min<std::size_t>(output.size(), 1U << 30);
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output.data());
  stream.avail_out = output_size;
  const auto status = call();
  input = input.last(stream.avail_in);
  output = output.subspan(output_size - stream.avail_out);
  return status;
}

class GzipDecoder final : public MemberDecoder {
 public:
  GzipDecoder() {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
  }

  Status decode(std::span<char>& input, std::span<char>& output) override {
    // isal_inflate() can parse the header, but keeps none of its fields between calls.
    if (!has_header_) {
      const int status = call_with_cursors(
          state_, input, output, [&] { return isal_read_gzip_header(&state_, &header_); });
      if (status == ISAL_END_INPUT) return Status::in_progress;
      if (status != ISAL_DECOMP_OK) return Status::corrupt;
      has_header_ = true;
    }
    const int status =
        call_with_cursors(state_, input, output, [&] { return isal_inflate(&state_); });
    if (status != ISAL_DECOMP_OK) return Status::corrupt;
    return state_.block_state == ISAL_BLOCK_FINISH ? Status::finished : Status::in_progress;
  }

 private:
  inflate_state state_{};
  isal_gzip_header header_{};
  bool has_header_ = false;
};

class Bzip2Decoder final : public MemberDecoder {
 public:
  Bzip2Decoder() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

  Status decode(std::span<char>& input, std::span<char>& output) override {
    const int status =
        call_with_cursors(stream_, input, output, [&] { return BZ2_bzDecompress(&stream_); });
    if (status == BZ_STREAM_END) return Status::finished;
    return status == BZ_OK ? Status::in_progress : Status::corrupt;
  }

 private:
  bz_stream stream_{};
};

class XzDecoder final : public MemberDecoder {
 public:
  XzDecoder() {
    constexpr std::uint64_t kMemoryLimit = std::uint64_t{2} << 30;
    if (lzma_stream_decoder(&stream_, kMemoryLimit, 0) != LZMA_OK) throw std::bad_alloc();
  }
  ~XzDecoder() override { lzma_end(&stream_); }

  Status decode(std::span<char>& input, std::span<char>& output) override {
    const auto status =
        call_with_cursors(stream_, input, output, [&] { return lzma_code(&stream_, LZMA_RUN); });
    if (status == LZMA_STREAM_END) return Status::finished;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? Status::in_progress : Status::corrupt;
  }

 private:
  lzma_stream stream_{};
};

class ZstdDecoder final : public MemberDecoder {
 public:
  ZstdDecoder() : decoder_(ZSTD_createDCtx()) {
    if (decoder_ == nullptr) throw std::bad_alloc();
    constexpr int kMaxWindowLog = 31;  // zstd --long=31
    ZSTD_DCtx_setParameter(decoder_, ZSTD_d_windowLogMax, kMaxWindowLog);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(decoder_); }

  Status decode(std::span<char>& input, std::span<char>& output) override {
    ZSTD_inBuffer input_cursor{input.data(), input.size(), 0};
    ZSTD_outBuffer output_cursor{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(decoder_, &output_cursor, &input_cursor);
    input = input.subspan(input_cursor.pos);
    output = output.subspan(output_cursor.pos);
    if (status == 0) return Status::finished;
    return ZSTD_isError(status) != 0 ? Status::corrupt : Status::in_progress;
  }

 private:
  ZSTD_DCtx* decoder_;
};

using DecoderFactory = std::unique_ptr<MemberDecoder> (*)();

template <class Decoder>
std::unique_ptr<MemberDecoder> make_decoder() {
  return std::make_unique<Decoder>();
}

DecoderFactory find_decoder_factory(std::string_view signature) {
  if (signature.starts_with("\x1f\x8b")) return make_decoder<GzipDecoder>;
  if (signature.starts_with("\xfd\x37\x7a\x58\x5a")) return make_decoder<XzDecoder>;
  // A zstd file may start with a skippable frame, whose magic number is 0x184d2a50 to 0x184d2a5f.
  const bool is_skippable_frame = signature.size() >= 4 && (signature[0] & 0xf0) == 0x50 &&
                                  signature.substr(1, 3) == "\x2a\x4d\x18";
  if (signature.starts_with("\x28\xb5\x2f\xfd") || is_skippable_frame) {
    return make_decoder<ZstdDecoder>;
  }
  // The level is followed by the magic number of a block, or that of the end of the stream.
  const std::string_view prefix = signature.substr(0, 6);
  if (prefix.starts_with("BZh") && (prefix.ends_with("1A") || prefix.ends_with("\x17\x72"))) {
    return make_decoder<Bzip2Decoder>;
  }
  return nullptr;
}

class DecompressingSource final : public ByteSource {
 public:
  DecompressingSource(std::unique_ptr<ByteSource> source, DecoderFactory factory, std::string name)
      : source_(std::move(source)), factory_(factory), name_(std::move(name)) {}

  std::size_t read(std::span<char> buffer) override {
    std::span<char> output = buffer;
    while (!output.empty()) {
      if (input_.empty()) input_ = input_buffer_.span().first(source_->read(input_buffer_.span()));
      const bool is_at_end = input_.empty();
      if (!decoder_) {
        if (is_at_end) break;
        // Zeros may pad a member.
        while (!input_.empty() && input_.front() == 0) input_ = input_.subspan(1);
        if (input_.empty()) continue;
        decoder_ = factory_();
      }
      const std::size_t capacity = output.size();
      const MemberDecoder::Status status = decoder_->decode(input_, output);
      if (status == MemberDecoder::Status::corrupt) {
        throw InputError(name_ + ": the compressed data is corrupt");
      }
      if (status == MemberDecoder::Status::finished) {
        decoder_.reset();
      } else if (is_at_end && output.size() == capacity) {
        throw InputError(name_ + ": the compressed data is truncated");
      }
    }
    return buffer.size() - output.size();
  }

 private:
  static constexpr std::size_t kInputBufferBytes = std::size_t{128} << 10;

  std::unique_ptr<ByteSource> source_;
  DecoderFactory factory_;
  std::string name_;
  Array<char> input_buffer_{kInputBufferBytes};
  /// The unconsumed part of `input_buffer_`.
  std::span<char> input_;
  /// Null between members.
  std::unique_ptr<MemberDecoder> decoder_;
};

}  // namespace

bool is_compressed(std::string_view signature) {
  return find_decoder_factory(signature) != nullptr;
}

std::unique_ptr<ByteSource> add_decompression(std::unique_ptr<ByteSource> source,
                                              const std::string& name) {
  const DecoderFactory factory = find_decoder_factory(peek_signature(source));
  if (factory == nullptr) return source;
  return std::make_unique<DecompressingSource>(std::move(source), factory, name);
}

}  // namespace hubwire
