#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "platform/parallel_algorithms.hpp"

namespace hubwire {

/// Frees each of `parts` once it has been copied.
template <class T>
Array<T> concatenate_arrays(ThreadPool& pool, std::vector<Array<T>> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  std::size_t size = 0;
  for (const Array<T>& part : parts) size += part.size();
  Array<T> items(size);
  T* next = items.data();
  for (Array<T>& part : parts) {
    copy_items<T>(pool, part.span(), next);
    next += std::exchange(part, {}).size();
  }
  return items;
}

}  // namespace hubwire
