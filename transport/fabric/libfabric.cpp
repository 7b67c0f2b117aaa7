#include "transport/fabric/libfabric.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "transport/shared_library.hpp"

namespace hubwire {
namespace {

constexpr std::uint32_t kMinFabricVersion = FI_VERSION(1, 17);
/// Under an older API version, efa leaves device RDMA off on some devices. 1.18 changed no
/// structure that is used here, so it may be requested with the headers of 1.17.
constexpr std::uint32_t kPreferredApiVersion = FI_VERSION(1, 18);
/// The copy in the wheel (packaging/repair_wheel.py), which is found through the run path.
constexpr const char* kBundledLibfabric = "libhubwire_fabric.so";

Libfabric load_libfabric_functions(const char* library_name) {
  const SharedLibrary library(library_name);
  Libfabric functions{};
  library.load_symbol("fi_version", functions.version);
  if (const std::uint32_t version = functions.version(); version < kMinFabricVersion) {
    Dl_info origin{};
    dladdr(reinterpret_cast<void*>(functions.version), &origin);
    throw RunError(fmt::format(
        "{} is libfabric {}.{}, but more than one rank needs {}.{} or later; install one and put "
        "it on LD_LIBRARY_PATH",
        origin.dli_fname, FI_MAJOR(version), FI_MINOR(version), FI_MAJOR(kMinFabricVersion),
        FI_MINOR(kMinFabricVersion)));
  }
  library.load_symbol("fi_getinfo", functions.getinfo);
  library.load_symbol("fi_dupinfo", functions.dupinfo);
  library.load_symbol("fi_freeinfo", functions.freeinfo);
  library.load_symbol("fi_fabric", functions.fabric);
  library.load_symbol("fi_strerror", functions.strerror);
  return functions;
}

}  // namespace

const Libfabric& load_libfabric() {
  static const Libfabric loaded = [] {
    try {
      // Only the site's library has the drivers of its RDMA devices.
      return load_libfabric_functions("libfabric.so.1");
    } catch (const RunError&) {
      if (dlopen(kBundledLibfabric, RTLD_LAZY | RTLD_LOCAL) == nullptr) throw;
      return load_libfabric_functions(kBundledLibfabric);
    }
  }();
  return loaded;
}

std::mutex& get_fabric_setup_mutex() {
  static std::mutex mutex;
  return mutex;
}

FabricInfo query_fabric(const std::string& provider, const std::string& address) {
  const Libfabric& library = load_libfabric();
  const std::scoped_lock lock(get_fabric_setup_mutex());
  const FabricInfo hints(library.dupinfo(nullptr), library.freeinfo);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_RMA | FI_WRITE | FI_REMOTE_WRITE;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->cq_data_size = sizeof(std::uint32_t);
  // Plain "verbs" also matches a slow layer over datagrams, which claims to serve any address.
  hints->fabric_attr->prov_name = strdup(provider == "verbs" ? "verbs;ofi_rxm" : provider.c_str());

  fi_info* list = nullptr;
  library.getinfo(std::min(library.version(), kPreferredApiVersion),
                  address.empty() ? nullptr : address.c_str(), nullptr,
                  address.empty() ? 0 : FI_SOURCE, hints.get(), &list);
  return {list, library.freeinfo};
}

}  // namespace hubwire
