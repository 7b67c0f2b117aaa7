#pragma once

#include <cstdint>
#include <utility>

// The structures of the Arrow C data and stream interfaces. The specification fixes their layout
// and these guard macros, so that any number of libraries can declare them.

extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

#endif
}

namespace hubwire {

/// Owns an ArrowSchema, ArrowArray or ArrowArrayStream, and releases it unless a consumer has.
template <class Struct>
class ArrowHandle {
 public:
  ArrowHandle() = default;
  /// Moves from `source`, which is then marked as released.
  explicit ArrowHandle(Struct* source) : value_(*source) { source->release = nullptr; }
  ArrowHandle(ArrowHandle&& other) noexcept : ArrowHandle(&other.value_) {}
  ArrowHandle& operator=(ArrowHandle&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~ArrowHandle() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  explicit operator bool() const { return value_.release != nullptr; }
  Struct* get() { return &value_; }
  Struct* operator->() { return &value_; }
  const Struct* operator->() const { return &value_; }
  const Struct& operator*() const { return value_; }

 private:
  Struct value_{};
};

}  // namespace hubwire
