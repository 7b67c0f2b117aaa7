#include "io/staged_directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "io/printable.hpp"
#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// `directory` with symbolic links resolved and no final slash.
std::filesystem::path resolve_directory_path(const std::string& directory) {
  if (is_object_uri(directory))
    throw InputError("cannot write " + directory + ": this format needs a file system");
  std::error_code error;
  const auto path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(directory, error), error);
  if (error) throw InputError("cannot write " + directory + ": " + error.message());
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

void validate_directory_destination(const std::string& directory, std::string_view format_name,
                                    absl::FunctionRef<bool(const std::string&)> is_format_entry) {
  const std::filesystem::path path = resolve_directory_path(directory);
  if (access((path.parent_path() / "").c_str(), W_OK) != 0) {
    throw InputError(format_errno("cannot write " + directory));
  }
  if (access(path.c_str(), F_OK) != 0) return;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      std::string relative_path = entry.path().lexically_relative(path);
      if (entry.is_directory()) relative_path += '/';
      if (!entry.is_symlink() && !entry.is_other() && is_format_entry(relative_path)) continue;
      throw InputError(fmt::format("{} is not replaced: it contains {}, which is not part of {}",
                                   directory, quote_text(relative_path), format_name));
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(fmt::format("{} is not replaced: {}", directory, error.code().message()));
  }
}

bool is_part_file_name(std::string_view name, std::string_view extension) {
  constexpr std::string_view kPrefix = "part-";
  constexpr std::size_t kMinDigitCount = 5;
  if (!name.starts_with(kPrefix) || !name.ends_with(extension)) return false;
  name.remove_prefix(kPrefix.size());
  name.remove_suffix(extension.size());
  return name.size() >= kMinDigitCount && name.find_first_not_of("0123456789") == name.npos;
}

StagedDirectory::StagedDirectory(std::string directory, Communicator& comm,
                                 std::vector<std::string> subdirectories)
    : comm_(comm),
      display_name_(std::move(directory)),
      destination_(resolve_directory_path(display_name_)),
      subdirectories_(std::move(subdirectories)),
      staging_path_(broadcast(comm, make_staging_path(destination_))),
      has_anonymous_files_(all_min(comm, supports_anonymous_files(destination_))) {
  if (!has_anonymous_files_) create_staging_directory();
}

void StagedDirectory::create_staging_directory() {
  staging_directory_.update_path([&] {
    if (comm_.rank() == 0 && mkdir(staging_path_.c_str(), ACCESSPERMS) != 0) throw_write_error();
    return staging_path_;
  });
  for (const std::string& name : subdirectories_) {
    const std::string path = staging_path_ + '/' + name;
    if (comm_.rank() == 0 && mkdir(path.c_str(), ACCESSPERMS) != 0) throw_write_error();
  }
  barrier(comm_);
}

OutputFile& StagedDirectory::create_file(const std::string& relative_path) {
  const std::string& path = file_paths_.emplace_back(staging_path_ + '/' + relative_path);
  return files_.emplace_back(has_anonymous_files_ ? staging_path_ : path, display_name_);
}

void StagedDirectory::commit() {
  if (has_anonymous_files_) {
    barrier(comm_);
    create_staging_directory();
  }
  for (std::size_t index = 0; index < files_.size(); ++index) {
    files_[index].commit_as(file_paths_[index]);
  }
  // No other rank may be removing the directory while rank 0 renames it.
  if (comm_.rank() != 0) staging_directory_.update_path([] { return std::string(); });
  barrier(comm_);
  if (comm_.rank() == 0) staging_directory_.update_path([&] { return rename_to_destination(); });
  barrier(comm_);
}

std::string StagedDirectory::rename_to_destination() const {
  const char* source = staging_path_.c_str();
  const char* target = destination_.c_str();
  if (struct stat status{}; stat(target, &status) == 0) chmod(source, status.st_mode & ALLPERMS);
  if (std::rename(source, target) == 0) return "";
  if (errno != ENOTEMPTY && errno != EEXIST) throw_write_error();
  if (renameat2(AT_FDCWD, source, AT_FDCWD, target, RENAME_EXCHANGE) == 0) return staging_path_;
  // NFS does not support RENAME_EXCHANGE.
  std::string backup_path = make_staging_path(destination_);
  if (std::rename(target, backup_path.c_str()) != 0) throw_write_error();
  if (std::rename(source, target) != 0) {
    std::rename(backup_path.c_str(), target);
    throw_write_error();
  }
  return backup_path;
}

void StagedDirectory::throw_write_error() const {
  throw RunError(format_errno("cannot write " + display_name_));
}

}  // namespace hubwire
