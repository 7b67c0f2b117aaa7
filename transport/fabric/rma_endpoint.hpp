#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "platform/error.hpp"

namespace hubwire {

using Bytes = std::span<const std::byte>;

/// A write failed, which usually means that its target has exited.
class RmaError : public RunError {
 public:
  using RunError::RunError;
};

/// One-sided writes from this rank's send buffer into its peers' receive buffers. They complete in
/// any order.
class RmaEndpoint {
 public:
  RmaEndpoint() = default;
  RmaEndpoint(const RmaEndpoint&) = delete;
  RmaEndpoint& operator=(const RmaEndpoint&) = delete;
  virtual ~RmaEndpoint() = default;

  virtual Bytes get_receive_buffer() const = 0;
  virtual std::span<std::byte> get_send_buffer() = 0;

  /// The size from which a zero-copy write is faster than copying into the send buffer. Nothing if
  /// the source must be registered, as on RDMA devices.
  virtual std::optional<std::size_t> get_min_zero_copy_bytes() const = 0;

  /// Starts to write `source`, a part of the send buffer, followed by `zero_copy_source`, at
  /// `offset` in the receive buffer of `peer`, which receives `tag` once those bytes are there. If
  /// it returns false, poll and retry.
  virtual bool try_write(int peer, Bytes source, Bytes zero_copy_source, std::size_t offset,
                         std::uint32_t tag) = 0;
  /// Drives progress. Returns the tags of the writes that have arrived, valid until the next call.
  virtual std::span<const std::uint32_t> poll() = 0;
  /// No write of this rank needs further polling to reach its target.
  virtual bool is_flushed() const = 0;
};

}  // namespace hubwire
