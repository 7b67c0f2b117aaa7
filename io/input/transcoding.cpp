#include "io/input/transcoding.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "io/printable.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

class TranscodingSource final : public ByteSource {
 public:
  TranscodingSource(std::unique_ptr<ByteSource> source, std::string encoding, std::string name)
      : source_(std::move(source)), encoding_(std::move(encoding)), name_(std::move(name)) {
    // A suffix such as //IGNORE would drop characters, and so merge different ids.
    const bool has_suffix = encoding_.find('/') != std::string::npos;
    if (!has_suffix) converter_ = iconv_open("UTF-8", encoding_.c_str());
    if (has_suffix || reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw InputError(fmt::format("--encoding {} is unknown; 'iconv --list' prints the names",
                                   quote_text(encoding_)));
    }
  }
  ~TranscodingSource() override { iconv_close(converter_); }

  std::size_t read(std::span<char> buffer) override {
    std::size_t count = 0;
    while (count < buffer.size() && (output_offset_ < output_.size() || !is_at_end_)) {
      if (output_offset_ == output_.size()) convert_chunk();
      const std::size_t copied =
          output_.copy(&buffer[count], buffer.size() - count, output_offset_);
      output_offset_ += copied;
      count += copied;
    }
    return count;
  }

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{64} << 10;

  void convert_chunk() {
    const std::size_t carried_size = input_.size();
    input_.resize(kChunkBytes);
    input_.resize(carried_size + source_->read(std::span(input_).subspan(carried_size)));
    const bool is_last_chunk = input_.size() < kChunkBytes;
    output_.resize(3 * kChunkBytes);
    char* input = input_.data();
    char* output = output_.data();
    std::size_t input_size = input_.size();
    std::size_t capacity = output_.size();
    const bool has_failed =
        iconv(converter_, &input, &input_size, &output, &capacity) == static_cast<std::size_t>(-1);
    // EINVAL is an incomplete character at the end of the chunk.
    const bool is_invalid = has_failed && (errno == EILSEQ || (errno == EINVAL && is_last_chunk));
    // Some converters hold a character back in case a combining mark follows.
    if (is_last_chunk && !has_failed) {
      is_at_end_ = iconv(converter_, nullptr, nullptr, &output, &capacity) == 0;
    }
    output_.resize(output_.size() - capacity);
    output_offset_ = 0;
    input_.erase(0, input_.size() - input_size);
    line_number_ += std::ranges::count(output_, '\n');
    if (is_invalid) {
      throw InputError(fmt::format("{}:{}: the text is not valid {}; set the right --encoding",
                                   name_, line_number_, printable(encoding_)));
    }
  }

  std::unique_ptr<ByteSource> source_;
  std::string encoding_;
  std::string name_;
  iconv_t converter_ = nullptr;
  std::string input_;
  std::string output_;
  std::size_t output_offset_ = 0;
  std::uint64_t line_number_ = 1;
  bool is_at_end_ = false;
};

}  // namespace

std::string select_encoding(std::string_view signature, const std::string& requested) {
  using namespace std::string_view_literals;
  if (signature.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (signature.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (signature.starts_with("\xff\xfe")) return "UTF-16LE";
  if (signature.starts_with("\xfe\xff")) return "UTF-16BE";
  const bool is_utf8 = signature.starts_with("\xef\xbb\xbf") ||
                       absl::EqualsIgnoreCase(requested, "utf-8") ||
                       absl::EqualsIgnoreCase(requested, "utf8");
  return is_utf8 ? "" : requested;
}

std::unique_ptr<ByteSource> add_transcoding(std::unique_ptr<ByteSource> source,
                                            const std::string& encoding, const std::string& name) {
  return std::make_unique<TranscodingSource>(std::move(source), encoding, name);
}

}  // namespace hubwire
