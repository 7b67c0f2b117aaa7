#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "platform/error.hpp"

namespace hubwire {
namespace {

constexpr mode_t kNewFileMode = 0666;

// The standard stream that `path` names. Reopening it would lose its offset and append mode.
std::optional<int> find_standard_stream(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1") return STDOUT_FILENO;
  if (path == "/dev/stderr" || path == "/dev/fd/2") return STDERR_FILENO;
  return std::nullopt;
}

// Unlike canonical(), this follows a link to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  std::error_code not_a_link;
  while (true) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
}

int open_anonymous_file(const std::filesystem::path& path) {
  return open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
}

}  // namespace

bool supports_anonymous_files(const std::string& path) {
  const int descriptor = open_anonymous_file(path);
  if (descriptor >= 0) close(descriptor);
  return descriptor >= 0;
}

std::string make_staging_path(const std::string& path) {
  std::random_device random;
  return std::filesystem::path(path).replace_filename(
      fmt::format(".hubwire-{:08x}{:08x}", random(), random()));
}

OutputFile::OutputFile(const std::string& path)
    : OutputFile(path, path == "-" ? "standard output" : path) {}

OutputFile::OutputFile(const std::string& path, std::string display_name)
    : display_name_(std::move(display_name)), compression_(select_compression(path)) {
  if (is_object_uri(path)) {
    upload_ = load_arrow_module().create_object(path);
    return;
  }
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  const bool is_new = !exists && errno == ENOENT && !path.empty();
  if (const std::optional<int> stream = find_standard_stream(path)) {
    descriptor_ = fcntl(*stream, F_DUPFD_CLOEXEC, 0);
  } else if (!is_new && (!S_ISREG(existing.st_mode) || path.starts_with("/dev/fd/"))) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_APPEND);
  } else if (is_new || access(path.c_str(), W_OK) == 0) {
    destination_ = std::filesystem::absolute(follow_links(path));
    descriptor_ = open_anonymous_file(destination_);
    if (descriptor_ < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) open_staging_file();
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, existing.st_mode & ACCESSPERMS);
  }
  if (descriptor_ < 0) throw InputError(format_error());
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::open_staging_file() {
  staging_file_.update_path([&] {
    std::string path = make_staging_path(destination_);
    descriptor_ = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
    if (descriptor_ < 0) throw InputError(format_error());
    return path;
  });
}

std::string OutputFile::format_error() const {
  return format_errno("cannot write " + display_name_);
}

void OutputFile::write(std::string_view bytes) {
  if (compression_ == Compression::none) return write_raw(bytes);
  write_raw(compress_block(bytes, compression_));
}

void OutputFile::write_raw(std::string_view bytes) {
  is_empty_ = is_empty_ && bytes.empty();
  if (upload_) return upload_->write(bytes);
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      throw RunError(format_error());
    }
  }
}

void OutputFile::flush_to_disk() {
  if (fsync(descriptor_) != 0) throw RunError(format_error());
}

void OutputFile::commit_as(const std::string& path) {
  destination_ = path;
  commit();
}

void OutputFile::link_anonymous_file() {
  const std::string source = fmt::format("/proc/self/fd/{}", descriptor_);
  const auto link_as = [&](const std::string& path) {
    return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (link_as(destination_)) return;
  // linkat() cannot replace a file; rename() can.
  staging_file_.update_path([&] {
    std::string path = make_staging_path(destination_);
    if (!link_as(path)) throw RunError(format_error());
    return path;
  });
}

void OutputFile::commit() {
  // A file of zero bytes is not valid gzip or zstd.
  if (is_empty_) write("");
  if (upload_) return upload_->commit();
  if (!destination_.empty() && staging_file_.get_path().empty()) link_anonymous_file();
  // Network file systems report a full disk as late as this.
  if (close(std::exchange(descriptor_, -1)) != 0) throw RunError(format_error());
  if (staging_file_.get_path().empty()) return;
  staging_file_.update_path([&] {
    if (std::rename(staging_file_.get_path().c_str(), destination_.c_str()) != 0) {
      throw RunError(format_error());
    }
    return std::string();
  });
}

}  // namespace hubwire
