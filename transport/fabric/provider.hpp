#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "transport/control/control_plane.hpp"
#include "transport/fabric/network_device.hpp"

namespace hubwire {

/// What one rank needs from the data plane.
struct FabricRequest {
  std::string provider = "auto";
  std::string interface;
  /// The CPUs that the rank is bound to, if any.
  std::vector<unsigned> cpus;
  /// The address space that the endpoint and the rings will take.
  std::size_t endpoint_bytes = 0;
};

bool is_single_host_job(const ControlPlane& control);

/// Chooses the job's provider and this rank's device. "auto" is shm on one host, and between hosts
/// the best RDMA network that every rank has; failing that, tcp. Collective.
NetworkDevice choose_network_device(ControlPlane& control, const FabricRequest& request);

}  // namespace hubwire
