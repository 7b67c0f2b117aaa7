#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <mutex>
#include <string>

namespace hubwire {

/// The entry points of libfabric. The rest of its interface is inline, through its objects.
struct Libfabric {
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
  decltype(&fi_version) version;
};

/// Loads the library on the first call, which can take a third of a second. If the site's is
/// absent or too old, loads the wheel's copy, or throws RunError if there is none.
const Libfabric& load_libfabric();

/// Providers keep process-wide lists, which ranks that are threads would otherwise race to change.
std::mutex& get_fabric_setup_mutex();

using FabricInfo = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

/// The list of what `provider` offers for one-sided writes at the IP `address` (empty: any), or
/// null.
FabricInfo query_fabric(const std::string& provider, const std::string& address);

}  // namespace hubwire
