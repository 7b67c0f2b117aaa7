#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "transport/control/control_plane.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/provider.hpp"

namespace hubwire {

/// A rank's endpoint, from the choice of a provider to the connected fabric.
///
/// Loading libfabric can take a third of a second. A small job on one host can load it on another
/// thread and meanwhile emulate writes by control messages. The rings accept writes in any order,
/// so each rank switches to the fabric by itself.
class DataPlane final : public RmaEndpoint {
 public:
  struct Options {
    FabricRequest request;
    /// Zero for the default.
    std::size_t ring_budget_bytes = 0;
    /// If set, the fabric may open in the background, and this receives any error of doing so.
    std::function<void(std::exception_ptr)> on_background_error;
  };

  DataPlane(ControlPlane& control, Options options);
  /// Waits for the background thread, which ends when the fabric is open or the job has failed.
  ~DataPlane() override;

  /// Collective. The control plane's collectives stay in use until wait_until_open() returns.
  void open();
  /// Returns the chosen device, or throws the error that prevented opening it.
  const NetworkDevice& wait_until_open();
  void join_background_thread();

  Bytes get_receive_buffer() const override { return buffers_->receive.span(); }
  std::span<std::byte> get_send_buffer() override { return buffers_->send.span(); }
  std::optional<std::size_t> get_min_zero_copy_bytes() const override;
  bool try_write(int peer, Bytes source, Bytes zero_copy_source, std::size_t offset,
                 std::uint32_t tag) override;
  std::span<const std::uint32_t> poll() override;
  bool is_flushed() const override { return !is_open_ || endpoint_->is_flushed(); }

 private:
  void open_fabric();

  ControlPlane& control_;
  Options options_;
  std::optional<RingBuffers> buffers_;
  NetworkDevice device_;
  std::unique_ptr<Endpoint> endpoint_;
  /// Publishes `device_` and `endpoint_`.
  std::atomic<bool> is_open_ = false;
  std::shared_future<void> background_result_;
  std::vector<std::uint32_t> emulated_tags_;
};

/// Removes the files that the job's ranks have left in this host's /dev/shm.
void remove_shared_memory(const JobCredentials& credentials);

}  // namespace hubwire
