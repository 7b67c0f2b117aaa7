#include "io/input/byte_source.hpp"

#include <utility>

#include "io/input_file.hpp"

namespace hubwire {
namespace {

class FileByteSource final : public ByteSource {
 public:
  explicit FileByteSource(const std::string& path) : file_(path) {}

  std::size_t read(std::span<char> buffer) override { return file_.read(buffer); }

 private:
  InputFile file_;
};

class PrefixedSource final : public ByteSource {
 public:
  PrefixedSource(std::string prefix, std::unique_ptr<ByteSource> rest)
      : prefix_(std::move(prefix)), rest_(std::move(rest)) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = prefix_.copy(buffer.data(), buffer.size());
    prefix_.erase(0, count);
    return rest_ ? count + rest_->read(buffer.subspan(count)) : count;
  }

 private:
  std::string prefix_;
  /// Null if the prefix is the whole stream.
  std::unique_ptr<ByteSource> rest_;
};

}  // namespace

std::unique_ptr<ByteSource> open_byte_source(const std::string& path) {
  return std::make_unique<FileByteSource>(path);
}

std::unique_ptr<ByteSource> prepend_bytes(std::string prefix, std::unique_ptr<ByteSource> rest) {
  return std::make_unique<PrefixedSource>(std::move(prefix), std::move(rest));
}

std::string peek_signature(std::unique_ptr<ByteSource>& source) {
  constexpr std::size_t kTarHeaderBytes = 512;
  std::string signature(kTarHeaderBytes, '\0');
  signature.resize(source->read(signature));
  // A terminal reports its end of file only once.
  if (signature.size() < kTarHeaderBytes) source.reset();
  source = prepend_bytes(signature, std::move(source));
  return signature;
}

}  // namespace hubwire
