#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "transport/fabric/network_device.hpp"
#include "transport/fabric/ring_buffers.hpp"
#include "transport/fabric/rma_endpoint.hpp"

namespace hubwire {

struct EndpointOptions {
  NetworkDevice device;
  /// The name of the file that the shm provider creates in /dev/shm.
  std::string shared_memory_name;
  int rank_count = 0;
};

/// A libfabric endpoint with its registered memory.
class Endpoint : public RmaEndpoint {
 public:
  /// What a peer needs in order to write here: at most 272 bytes.
  virtual std::string get_address() const = 0;
  /// Takes the get_address() of `peer`. Does nothing if that peer is already known.
  virtual void insert_peer_address(int peer, std::string_view address) = 0;
};

std::unique_ptr<Endpoint> open_endpoint(const EndpointOptions& options, const RingBuffers& buffers);

}  // namespace hubwire
