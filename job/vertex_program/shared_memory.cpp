#include "job/vertex_program/shared_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>
#include <utility>

#include "platform/error.hpp"

namespace hubwire {

SharedFile::SharedFile()
    : descriptor_(memfd_create("hubwire", MFD_CLOEXEC)), creator_pid_(getpid()) {
  if (descriptor_ < 0) throw RunError(format_errno("cannot create shared memory"));
}

SharedFile::~SharedFile() { close(descriptor_); }

bool SharedFile::is_created_by_this_process() const { return creator_pid_ == getpid(); }

std::uint64_t SharedFile::extend(std::size_t bytes) {
  const std::uint64_t page_size = getpagesize();
  const std::uint64_t size = size_ + (bytes + page_size - 1) / page_size * page_size;
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) {
    throw RunError(format_errno("cannot enlarge shared memory"));
  }
  return std::exchange(size_, size);
}

std::byte* SharedArrayRegistry::add_bytes(const std::string& name, std::size_t bytes) {
  Region& region = regions_[name] = {};
  if (bytes == 0) return nullptr;
  region.offset = file_->extend(bytes);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_->descriptor(),
                     static_cast<off_t>(region.offset));
  if (start == MAP_FAILED) throw std::bad_alloc();
  const auto release = [bytes, file = file_](void* mapping) {
    if (file->is_created_by_this_process()) madvise(mapping, bytes, MADV_REMOVE);
    munmap(mapping, bytes);
  };
  region.bytes = Array<std::byte>({static_cast<std::byte*>(start), bytes}, {start, release});
  return region.bytes.data();
}

}  // namespace hubwire
