#include "job/checkpoint/directory_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <random>

#include "platform/error.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

bool is_open_file_at(int descriptor, const std::filesystem::path& path) {
  struct stat open_status {};
  struct stat path_status {};
  return fstat(descriptor, &open_status) == 0 && stat(path.c_str(), &path_status) == 0 &&
         open_status.st_ino == path_status.st_ino;
}

}  // namespace

DirectoryLock::DirectoryLock(const std::filesystem::path& directory)
    : path_(directory / "hubwire-checkpoint.lock"),
      token_(fmt::format("process {} on {} ({:08x})", getpid(), get_host_name(),
                         std::random_device()())) {
  // The previous owner may unlink the file between open() and flock().
  do {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor_ < 0) throw InputError(format_errno("cannot create " + path_.string()));
    // Any other error means that the mount has no locks, which leaves only the token.
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor_);
      throw InputError(fmt::format("another job has locked the checkpoint directory {}: {}",
                                   directory.string(), read_token()));
    }
  } while (!is_open_file_at(descriptor_, path_));
  const std::string line = token_ + '\n';
  if (write(descriptor_, line.data(), line.size()) != std::ssize(line) || fsync(descriptor_) != 0) {
    const std::string message = format_errno("cannot write " + path_.string());
    close(descriptor_);
    throw RunError(message);
  }
}

DirectoryLock::~DirectoryLock() {
  if (read_token() == token_) unlink(path_.c_str());
  close(descriptor_);
}

// Opening the file again makes an NFS client revalidate its cache.
std::string DirectoryLock::read_token() const {
  std::string token;
  std::getline(std::ifstream(path_), token);
  return token;
}

void DirectoryLock::validate() const {
  const std::string token = read_token();
  if (token == token_) return;
  throw RunError(fmt::format(
      "another job has taken over the checkpoint directory {}{}; its file system may not share "
      "locks between hosts",
      path_.parent_path().string(), token.empty() ? "" : ": " + token));
}

}  // namespace hubwire
