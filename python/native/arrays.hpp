#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>

#include "platform/array.hpp"

namespace hubwire {

namespace nb = nanobind;

/// A NumPy array that Python owns.
template <class T>
using BorrowedArray = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// The bytes of `items` as a NumPy array of Item. Read-only, since a graph may share the memory.
template <class Item, class T>
nb::object share_with_numpy(const Array<T>& items) {
  const nb::capsule owner(new Array<T>(items.share()),
                          [](void* array) noexcept { delete static_cast<Array<T>*>(array); });
  static constexpr Item kPlaceholder{};
  const void* data = items.empty() ? static_cast<const void*>(&kPlaceholder) : items.data();
  return nb::ndarray<nb::numpy, const Item>(data, {items.size() * sizeof(T) / sizeof(Item)}, owner)
      .cast();
}

}  // namespace hubwire
