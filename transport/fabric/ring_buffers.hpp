#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <span>

#include "platform/error.hpp"

namespace hubwire {

/// Zeroed, page-aligned memory, which verbs needs in order to be safe across fork().
class PageBuffer {
 public:
  explicit PageBuffer(std::size_t bytes)
      : start_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
        bytes_(bytes) {
    if (start_ == MAP_FAILED) throw RunError(format_errno("cannot allocate the rings"));
  }
  PageBuffer(const PageBuffer&) = delete;
  PageBuffer& operator=(const PageBuffer&) = delete;
  ~PageBuffer() { munmap(start_, bytes_); }

  std::span<std::byte> span() const { return {static_cast<std::byte*>(start_), bytes_}; }

 private:
  void* start_;
  std::size_t bytes_;
};

/// The memory of a rank's rings. It must outlive the endpoint that registers it.
struct RingBuffers {
  explicit RingBuffers(std::size_t buffer_bytes) : receive(buffer_bytes), send(buffer_bytes) {}

  PageBuffer receive;
  PageBuffer send;
};

}  // namespace hubwire
