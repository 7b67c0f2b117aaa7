#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "platform/array.hpp"

namespace hubwire {

/// An array whose first items belong to the owned vertices, indexed by local id.
struct VertexColumn {
  template <class T>
  VertexColumn(Array<T>& items)  // NOLINT(google-explicit-constructor)
      : bytes(std::as_writable_bytes(items.span())), item_bytes(sizeof(T)) {}
  VertexColumn(std::span<std::byte> bytes, std::size_t item_bytes)
      : bytes(bytes), item_bytes(item_bytes) {}

  std::span<std::byte> bytes;
  std::size_t item_bytes;
};

/// Where a computation saves its progress. Only its outermost loop does so.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  /// Whether a save is due on this rank. Cheap, and not collective.
  virtual bool is_due() const = 0;
  /// Saves `columns` as they are after `step`, whose meaning is the caller's. Collective.
  virtual void save(std::uint64_t step, std::vector<VertexColumn> columns) = 0;
  /// Fills `columns` from the last save and returns its step, if there is one. Collective.
  virtual std::optional<std::uint64_t> restore(std::vector<VertexColumn> columns) = 0;
};

}  // namespace hubwire
