// Presents the real tcp provider as cxi or efa, and enforces the rules of fi_cxi(7) and fi_efa(7).
// A process may open one endpoint. These variables configure it:
//
//   FI_SHIM_VERSION    the version to report, such as 2.5
//   FI_SHIM_PROVIDER   cxi or efa
//   FI_SHIM_DEVICES    a name and Gb/s for each device, such as "cxi0 200 cxi1 0"; 0 is a down link
//   FI_SHIM_DIRECTORY  shared by all ranks, to record which addresses each has inserted
//   FI_SHIM_HOST_NAME  if set, bind to the address of the host's name instead of loopback
//   FI_SHIM_FAULT      "unreachable": writes never start; "completion": writes fail
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <utility>

namespace {

constexpr int kInjectedProviderError = 12;

std::string get_setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_emulating(const char* provider) { return get_setting("FI_SHIM_PROVIDER") == provider; }

void require_rule(bool is_satisfied, const char* rule) {
  if (is_satisfied) return;
  std::fprintf(stderr, "fabric shim: rule violated: %s\n", rule);
  _exit(70);
}

template <class Function>
Function* find_real(const char* name) {
  static void* const library = dlopen(LIBFABRIC_PATH, RTLD_LAZY);
  require_rule(library != nullptr, "the real libfabric must load");
  return reinterpret_cast<Function*>(dlsym(library, name));
}
#define REAL(function) find_real<decltype(function)>(#function)

/// An object's original table of operations, and a copy with some replaced.
template <class Operations>
struct PatchedTable {
  Operations& patch(Operations*& table) {
    real = table;
    copy = *table;
    table = &copy;
    return copy;
  }

  Operations* real = nullptr;
  Operations copy{};
};

struct EmulatedNic {
  fid_nic nic{};
  fi_device_attr device{};
  fi_bus_attr bus{};
  fi_link_attr link{};
};

struct ShimState {
  fi_info* real_info = nullptr;
  std::deque<EmulatedNic> nics;
  PatchedTable<fi_ops_fabric> fabric;
  PatchedTable<fi_ops_domain> domain;
  PatchedTable<fi_ops_mr> registration;
  PatchedTable<fi_ops> region;
  PatchedTable<fi_ops> endpoint_fid;
  PatchedTable<fi_ops_rma> rma;
  PatchedTable<fi_ops_av> address_vector;
  PatchedTable<fi_ops_cq> completion_queue;
  fid_ep* endpoint = nullptr;
  /// The keys of regions, which cxi hides until they are bound and enabled.
  std::map<fid*, std::uint64_t> hidden_keys;
  std::set<fid*> bound_regions;
  std::map<fi_addr_t, std::string> peer_names;
  void* failed_context = nullptr;
};

ShimState& get_state() {
  static auto* const state = new ShimState;
  return *state;
}

std::string format_name(const void* address) {
  sockaddr_in ipv4{};
  std::memcpy(&ipv4, address, sizeof ipv4);
  return std::to_string(ipv4.sin_addr.s_addr) + "." + std::to_string(ipv4.sin_port);
}

std::string get_own_name() {
  sockaddr_storage address{};
  std::size_t length = sizeof address;
  fi_getname(&get_state().endpoint->fid, &address, &length);
  return format_name(&address);
}

std::string get_marker_path(const std::string& inserter, const std::string& inserted) {
  return get_setting("FI_SHIM_DIRECTORY") + "/" + inserter + "-knows-" + inserted;
}

bool create_marker(const std::string& path) {
  return close(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600)) == 0;
}

int insert_address(fid_av* vector, const void* address, std::size_t count, fi_addr_t* result,
                   std::uint64_t flags, void* context) {
  // The first rank is slow, so a peer that does not wait for it always violates efa's rule.
  if (create_marker(get_setting("FI_SHIM_DIRECTORY") + "/slow-rank")) usleep(200'000);
  const int inserted_count =
      get_state().address_vector.real->insert(vector, address, count, result, flags, context);
  get_state().peer_names[*result] = format_name(address);
  create_marker(get_marker_path(get_own_name(), format_name(address)));
  return inserted_count;
}

void validate_write(fi_addr_t target, const void* descriptor, const void* context) {
  if (!is_emulating("efa")) return;
  require_rule(descriptor != nullptr, "efa-direct needs FI_MR_LOCAL descriptors");
  require_rule(context != nullptr, "efa-direct needs FI_CONTEXT2");
  require_rule(
      access(get_marker_path(get_state().peer_names.at(target), get_own_name()).c_str(), F_OK) == 0,
      "on efa-direct the target must insert the initiator's address before a write");
}

ssize_t write_data(fid_ep* endpoint, const void* buffer, std::size_t bytes, void* descriptor,
                   std::uint64_t data, fi_addr_t target, std::uint64_t address, std::uint64_t key,
                   void* context) {
  if (is_emulating("cxi") &&
      (fi_version() < FI_VERSION(2, 5) || get_setting("FI_CXI_ENABLE_WRITEDATA") != "1")) {
    return -FI_ENOSYS;
  }
  require_rule(key != FI_KEY_NOTAVAIL, "cxi keys exist only after fi_mr_enable");
  validate_write(target, descriptor, context);
  if (get_setting("FI_SHIM_FAULT") == "unreachable") return -FI_EAGAIN;
  if (get_setting("FI_SHIM_FAULT") == "completion") {
    get_state().failed_context = context;
    return 0;
  }
  return get_state().rma.real->writedata(endpoint, buffer, bytes, descriptor, data, target, address,
                                         key, context);
}

ssize_t write_message(fid_ep* endpoint, const fi_msg_rma* message, std::uint64_t flags) {
  if (is_emulating("cxi") && (flags & FI_REMOTE_CQ_DATA) != 0) return -FI_EBADFLAGS;
  require_rule(message->iov_count == 1, "iov_limit is 1");
  validate_write(message->addr, message->desc[0], message->context);
  return get_state().rma.real->writemsg(endpoint, message, flags);
}

int close_endpoint(fid* endpoint) {
  if (!get_state().bound_regions.empty()) return -FI_EBUSY;
  create_marker(get_setting("FI_SHIM_DIRECTORY") + "/closed-" + get_own_name());
  return get_state().endpoint_fid.real->close(endpoint);
}

int open_endpoint(fid_domain* domain, fi_info*, fid_ep** endpoint, void* context) {
  ShimState& state = get_state();
  const int result = state.domain.real->endpoint(domain, state.real_info, endpoint, context);
  if (result != 0) return result;
  state.endpoint = *endpoint;
  fi_ops_rma& rma = state.rma.patch(state.endpoint->rma);
  rma.writedata = write_data;
  rma.writemsg = write_message;
  state.endpoint_fid.patch(state.endpoint->fid.ops).close = close_endpoint;
  return 0;
}

int open_address_vector(fid_domain* domain, fi_av_attr* attributes, fid_av** vector,
                        void* context) {
  const int result = get_state().domain.real->av_open(domain, attributes, vector, context);
  if (result == 0) get_state().address_vector.patch((*vector)->ops).insert = insert_address;
  return result;
}

int open_completion_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** queue,
                          void* context) {
  const int result = get_state().domain.real->cq_open(domain, attributes, queue, context);
  if (result != 0 || get_setting("FI_SHIM_FAULT") != "completion") return result;
  fi_ops_cq& operations = get_state().completion_queue.patch((*queue)->ops);
  operations.read = [](fid_cq*, void*, std::size_t) -> ssize_t {
    return get_state().failed_context != nullptr ? -FI_EAVAIL : -FI_EAGAIN;
  };
  operations.readerr = [](fid_cq*, fi_cq_err_entry* entry, std::uint64_t) -> ssize_t {
    entry->op_context = get_state().failed_context;
    entry->err = FI_EIO;
    entry->prov_errno = kInjectedProviderError;
    return 1;
  };
  operations.strerror = [](fid_cq*, int error, const void*, char*, std::size_t) {
    return error == kInjectedProviderError ? "transport retry counter exceeded" : "unknown";
  };
  return 0;
}

int register_cxi_memory(fid* domain, const void* buffer, std::size_t bytes, std::uint64_t access,
                        std::uint64_t offset, std::uint64_t key, std::uint64_t flags,
                        fid_mr** region, void* context) {
  ShimState& state = get_state();
  const int result = state.registration.real->reg(domain, buffer, bytes, access, offset, key, flags,
                                                  region, context);
  if (result != 0) return result;
  state.hidden_keys[&(*region)->fid] = std::exchange((*region)->key, FI_KEY_NOTAVAIL);
  fi_ops& operations = state.region.patch((*region)->fid.ops);
  operations.bind = [](fid* object, fid*, std::uint64_t) {
    get_state().bound_regions.insert(object);
    return 0;
  };
  operations.control = [](fid* object, int command, void*) {
    if (command != FI_ENABLE || !get_state().bound_regions.contains(object)) return -FI_EINVAL;
    reinterpret_cast<fid_mr*>(object)->key = get_state().hidden_keys.at(object);
    return 0;
  };
  operations.close = [](fid* object) {
    get_state().bound_regions.erase(object);
    return get_state().region.real->close(object);
  };
  return 0;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** domain, void* context) {
  ShimState& state = get_state();
  const auto is_its_nic = [&](const EmulatedNic& emulated) { return &emulated.nic == info->nic; };
  if (std::ranges::none_of(state.nics, is_its_nic)) {
    return state.fabric.real->domain(fabric, info, domain, context);
  }
  const int result = state.fabric.real->domain(fabric, state.real_info, domain, context);
  if (result != 0) return result;
  fi_ops_domain& operations = state.domain.patch((*domain)->ops);
  operations.endpoint = open_endpoint;
  operations.av_open = open_address_vector;
  operations.cq_open = open_completion_queue;
  if (is_emulating("cxi")) state.registration.patch((*domain)->mr).reg = register_cxi_memory;
  return 0;
}

/// The NIC lives as long as the process, so duplicating an fi_info shares it.
fid_nic* create_nic(std::size_t gigabits) {
  static fi_ops operations{.size = sizeof(fi_ops),
                           .close = [](fid*) { return 0; },
                           .control =
                               [](fid* nic, int, void* duplicate) {
                                 *static_cast<fid**>(duplicate) = nic;
                                 return 0;
                               }};
  EmulatedNic& emulated = get_state().nics.emplace_back();
  emulated.link.speed = gigabits * 1'000'000'000;
  emulated.link.state = gigabits > 0 ? FI_LINK_UP : FI_LINK_DOWN;
  emulated.nic = {{.ops = &operations}, &emulated.device, &emulated.bus, &emulated.link, nullptr};
  return &emulated.nic;
}

int load_real_info(std::uint32_t version, const fi_info* hints) {
  if (get_state().real_info != nullptr) return 0;
  std::array<char, 256> host{"127.0.0.1"};
  if (!get_setting("FI_SHIM_HOST_NAME").empty()) gethostname(host.data(), host.size() - 1);
  fi_info* tcp_hints = fi_dupinfo(hints);
  std::free(std::exchange(tcp_hints->fabric_attr->prov_name, strdup("tcp")));
  const int result =
      REAL(fi_getinfo)(version, host.data(), nullptr, FI_SOURCE, tcp_hints, &get_state().real_info);
  fi_freeinfo(tcp_hints);
  return result;
}

int list_emulated_devices(std::uint32_t real_version, const fi_info* hints, fi_info** list) {
  const int mr_mode =
      FI_MR_PROV_KEY | FI_MR_ALLOCATED | (is_emulating("cxi") ? FI_MR_ENDPOINT : FI_MR_LOCAL);
  if ((hints->domain_attr->mr_mode & mr_mode) != mr_mode) return -FI_ENODATA;
  if (is_emulating("efa") && (hints->mode & FI_CONTEXT2) == 0) return -FI_ENODATA;
  if (const int result = load_real_info(real_version, hints)) return result;
  std::istringstream devices(get_setting("FI_SHIM_DEVICES"));
  std::string name;
  for (std::size_t gigabits = 0; devices >> name >> gigabits; list = &(*list)->next) {
    fi_info* info = *list = fi_dupinfo(get_state().real_info);
    std::free(std::exchange(info->domain_attr->name, strdup(name.c_str())));
    info->domain_attr->mr_mode |= mr_mode;
    info->tx_attr->iov_limit = 1;
    if (info->nic != nullptr) fi_close(&info->nic->fid);
    info->nic = create_nic(gigabits);
  }
  return 0;
}

}  // namespace

std::uint32_t fi_version() {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  char dot = 0;
  std::istringstream(get_setting("FI_SHIM_VERSION")) >> major >> dot >> minor;
  return FI_VERSION(major, minor);
}

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
               const fi_info* hints, fi_info** info) {
  *info = nullptr;
  if (version > fi_version()) return -FI_ENOSYS;
  const std::uint32_t real_version = std::min(version, REAL(fi_version)());
  if (!is_emulating(hints->fabric_attr->prov_name)) {
    return REAL(fi_getinfo)(real_version, node, service, flags, hints, info);
  }
  require_rule(!is_emulating("efa") || version >= std::min(fi_version(), FI_VERSION(1U, 18U)),
               "efa enables device RDMA on all devices only from API version 1.18");
  return list_emulated_devices(real_version, hints, info);
}

int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  const int result = REAL(fi_fabric)(attr, fabric, context);
  if (result == 0) get_state().fabric.patch((*fabric)->ops).domain = open_domain;
  return result;
}

fi_info* fi_dupinfo(const fi_info* info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(fi_info* info) { REAL(fi_freeinfo)(info); }
const char* fi_strerror(int errnum) { return REAL(fi_strerror)(errnum); }
