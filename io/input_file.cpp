#include "io/input_file.hpp"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "io/glob.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

bool is_hidden_file(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_');
}

void append_part_files(const std::filesystem::path& path, std::vector<std::string>& files) {
  if (!std::filesystem::is_directory(path)) {
    files.push_back(path);
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    if (!is_hidden_file(entry)) append_part_files(entry, files);
  }
}

std::vector<std::string> expand_glob(const std::string& pattern) {
  glob_t result{};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &result);  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> matches(result.gl_pathv, result.gl_pathv + result.gl_pathc);
  globfree(&result);
  return matches;
}

// Another process would find a different file under these names.
bool is_process_relative_path(const std::string& path) {
  return path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/");
}

}  // namespace

bool is_seekable_path(const std::string& path) {
  std::error_code error;
  return is_object_uri(path) ||
         (!is_process_relative_path(path) && std::filesystem::is_regular_file(path, error));
}

std::string get_input_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::string get_extension(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

InputFile::InputFile(const std::string& path) : name_(get_input_name(path)) {
  if (is_object_uri(path)) {
    object_ = load_arrow_module().open_object(path);
    is_seekable_ = true;
    size_ = object_->get_size();
    return;
  }
  descriptor_ = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throw InputError(format_errno("cannot read " + name_));
  struct stat status {};
  is_seekable_ = !is_process_relative_path(path) && fstat(descriptor_, &status) == 0 &&
                 S_ISREG(status.st_mode);
  if (is_seekable_) size_ = status.st_size;
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::size_t InputFile::read(std::span<char> buffer) {
  if (object_) {
    const std::size_t count = std::min<std::uint64_t>(buffer.size(), size_ - object_offset_);
    object_->read_at(std::exchange(object_offset_, object_offset_ + count), buffer.first(count));
    return count;
  }
  std::size_t read_count = 0;
  while (read_count < buffer.size()) {
    const ssize_t count =
        ::read(descriptor_, buffer.data() + read_count, buffer.size() - read_count);
    if (count == 0) break;
    if (count > 0) {
      read_count += count;
    } else if (errno != EINTR) {
      throw InputError(format_errno("cannot read " + name_));
    }
  }
  return read_count;
}

void InputFile::read_at(std::uint64_t offset, std::span<char> buffer) const {
  if (object_) return object_->read_at(offset, buffer);
  while (!buffer.empty()) {
    const ssize_t count =
        pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (count == 0) throw InputError(name_ + " changed while it was being read");
    if (count > 0) {
      buffer = buffer.subspan(count);
      offset += count;
    } else if (errno != EINTR) {
      throw InputError(format_errno("cannot read " + name_));
    }
  }
}

std::vector<std::string> list_part_files(const std::string& path) {
  if (path == "-") return {path};
  std::vector<std::string> files;
  try {
    if (is_object_uri(path)) {
      files = list_included_objects(path);
    } else if (std::filesystem::exists(path) || path.find_first_of("*?[{") == std::string::npos) {
      append_part_files(path, files);
    } else {
      for (const std::string& match : expand_glob(path)) append_part_files(match, files);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError("cannot read " + error.path1().string() + ": " + error.code().message());
  }
  if (files.empty()) throw InputError("found no files in " + path);
  std::ranges::sort(files);
  return files;
}

}  // namespace hubwire
