#include "io/input/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <exception>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "io/input/decompression.hpp"
#include "io/input_file.hpp"
#include "io/printable.hpp"
#include "platform/error.hpp"
#include "transport/shared_library.hpp"

namespace hubwire {
namespace {

// Loaded on demand, because libarchive's dependencies add milliseconds to every start.
struct Libarchive {
  Libarchive() {
    const SharedLibrary library("libarchive.so.13");
    library.load_symbol("archive_read_new", read_new);
    library.load_symbol("archive_read_free", read_free);
    library.load_symbol("archive_read_support_format_tar", support_tar);
    library.load_symbol("archive_read_support_format_zip", support_zip);
    library.load_symbol("archive_read_open", open_stream);
    library.load_symbol("archive_read_open_filename", open_file);
    library.load_symbol("archive_read_next_header", read_header);
    library.load_symbol("archive_read_data", read_data);
    library.load_symbol("archive_error_string", get_error);
    library.load_symbol("archive_entry_pathname", get_name);
    library.load_symbol("archive_entry_filetype", get_type);
  }

  decltype(&archive_read_new) read_new;
  decltype(&archive_read_free) read_free;
  decltype(&archive_read_support_format_tar) support_tar;
  decltype(&archive_read_support_format_zip) support_zip;
  decltype(&archive_read_open) open_stream;
  decltype(&archive_read_open_filename) open_file;
  decltype(&archive_read_next_header) read_header;
  decltype(&archive_read_data) read_data;
  decltype(&archive_error_string) get_error;
  decltype(&archive_entry_pathname) get_name;
  decltype(&archive_entry_filetype) get_type;
};

const Libarchive& load_libarchive() {
  static const Libarchive library;
  return library;
}

/// As a ByteSource, reads the file that next_file() returned last.
class ArchiveReader final : public ByteSource {
 public:
  explicit ArchiveReader(std::string path)
      : path_(std::move(path)), handle_(library_.read_new(), library_.read_free) {
    if (!handle_) throw std::bad_alloc();
    library_.support_tar(handle_.get());
    library_.support_zip(handle_.get());
    std::unique_ptr<ByteSource> file = open_byte_source(path_);
    int status = ARCHIVE_OK;
    if (is_compressed(peek_signature(file)) || is_object_uri(path_)) {
      stream_ = add_decompression(std::move(file), path_);
      status = library_.open_stream(handle_.get(), this, nullptr, read_stream, nullptr);
    } else {
      status = library_.open_file(handle_.get(), path_.c_str(), buffer_.size());
    }
    if (status != ARCHIVE_OK) throw_error();
  }

  /// The name of the next regular file, or nullopt at the end.
  std::optional<std::string> next_file() {
    while (true) {
      archive_entry* entry = nullptr;
      const int status = library_.read_header(handle_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      // A name that the locale cannot represent is a warning, and leaves the name null.
      if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw_error();
      if (library_.get_type(entry) != AE_IFREG) continue;
      const char* name = library_.get_name(entry);
      return name == nullptr ? "(non-ASCII name)" : name;
    }
  }

  /// Decompresses any padding after the last file, which verifies the stream's checksum.
  void drain_stream() {
    while (stream_ && stream_->read(buffer_) > 0) {
    }
  }

  std::size_t read(std::span<char> buffer) override {
    std::size_t count = 0;
    while (count < buffer.size()) {
      const la_ssize_t size =
          library_.read_data(handle_.get(), &buffer[count], buffer.size() - count);
      if (size < 0) throw_error();
      if (size == 0) break;
      count += size;
    }
    return count;
  }

 private:
  // An exception must not unwind through libarchive's C frames.
  static la_ssize_t read_stream(archive*, void* client, const void** data) noexcept {
    auto& reader = *static_cast<ArchiveReader*>(client);
    try {
      *data = reader.buffer_.data();
      return static_cast<la_ssize_t>(reader.stream_->read(reader.buffer_));
    } catch (...) {
      reader.stream_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  [[noreturn]] void throw_error() const {
    if (stream_error_) std::rethrow_exception(stream_error_);
    const char* message = library_.get_error(handle_.get());
    throw InputError(fmt::format("{}: cannot read the archive: {}", path_,
                                 printable(message == nullptr ? "it is truncated" : message)));
  }

  const Libarchive& library_ = load_libarchive();
  std::string path_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{128} << 10);
  /// Null unless the archive as a whole is compressed, or is not a local file.
  std::unique_ptr<ByteSource> stream_;
  std::exception_ptr stream_error_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_;
};

}  // namespace

bool is_archive(std::string_view signature) {
  constexpr std::size_t kTarMagicOffset = 257;
  // The NUL after a tar header's name distinguishes it from text that contains "mustard".
  return signature.starts_with("PK\3\4") || signature.starts_with("PK\5\6") ||
         (signature.size() > kTarMagicOffset && signature.find('\0') < kTarMagicOffset &&
          signature.substr(kTarMagicOffset).starts_with("ustar"));
}

ArchiveMember open_graph_member(const std::string& path) {
  std::vector<std::string> names;
  ArchiveReader listing(path);
  while (std::optional<std::string> name = listing.next_file()) names.push_back(std::move(*name));
  listing.drain_stream();
  const std::size_t selected = select_graph_member(names, path);
  auto reader = std::make_unique<ArchiveReader>(path);
  for (std::size_t index = 0; index <= selected; ++index) {
    if (reader->next_file() != names[index]) throw InputError(path + " changed while being read");
  }
  return {names[selected], std::move(reader)};
}

}  // namespace hubwire
