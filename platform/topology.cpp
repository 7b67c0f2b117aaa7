#include "platform/topology.hpp"

#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "platform/cgroup_limits.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

CpuSet make_cpu_set() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

std::vector<unsigned> list_cpus(hwloc_const_cpuset_t cpu_set) {
  std::vector<unsigned> cpus;
  for (int cpu = hwloc_bitmap_first(cpu_set); cpu != -1; cpu = hwloc_bitmap_next(cpu_set, cpu)) {
    cpus.push_back(cpu);
  }
  return cpus;
}

/// Loads a topology after `configure(hwloc)`.
template <class Configure>
std::shared_ptr<hwloc_topology> load_topology(const Configure& configure) {
  hwloc_topology_t hwloc = nullptr;
  if (hwloc_topology_init(&hwloc) != 0) throw RunError(format_errno("cannot initialize hwloc"));
  std::shared_ptr<hwloc_topology> owner(hwloc, hwloc_topology_destroy);
  hwloc_topology_set_cache_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_NONE);
  // The x86 component probes by CPUID, for which it moves this thread outside the inherited set.
  hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  configure(hwloc);
  if (hwloc_topology_load(hwloc) != 0) throw RunError(format_errno("cannot read the topology"));
  return owner;
}

/// The lowest ancestor with memory attached. Its first memory child is the DRAM node, because the
/// kernel numbers nodes with CPUs before HBM and CXL nodes.
hwloc_obj_t find_memory_parent(hwloc_obj_t object) {
  while (object->memory_arity == 0 && object->parent != nullptr) object = object->parent;
  return object;
}

}  // namespace

Topology::Topology()
    : hwloc_(load_topology([](hwloc_topology_t) {})), cpu_quota_(read_cgroup_limits().cpu_quota) {
  const CpuSet inherited = make_cpu_set();
  if (hwloc_get_cpubind(hwloc_.get(), inherited.get(), HWLOC_CPUBIND_PROCESS) == 0) {
    hwloc_topology_restrict(hwloc_.get(), inherited.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
  }
  index_cores();
}

Topology::Topology(const char* description, const char* cpu_list, std::optional<double> cpu_quota)
    : hwloc_(load_topology([&](hwloc_topology_t hwloc) {
        if (hwloc_topology_set_synthetic(hwloc, description) != 0) {
          throw InputError(fmt::format("invalid synthetic topology '{}'", description));
        }
      })),
      cpu_quota_(cpu_quota) {
  const CpuSet allowed = make_cpu_set();
  hwloc_bitmap_list_sscanf(allowed.get(), cpu_list);
  hwloc_topology_restrict(hwloc_.get(), allowed.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
  index_cores();
}

void Topology::index_cores() {
  std::map<hwloc_obj_t, std::size_t> node_indices;
  std::vector<std::vector<hwloc_obj_t>> cores_by_node;
  const int depth = hwloc_get_type_or_below_depth(hwloc_.get(), HWLOC_OBJ_CORE);
  hwloc_obj_t core = nullptr;
  while ((core = hwloc_get_next_obj_by_depth(hwloc_.get(), depth, core)) != nullptr) {
    if (hwloc_bitmap_iszero(core->cpuset) != 0) continue;
    const auto [entry, is_new] =
        node_indices.emplace(find_memory_parent(core), node_indices.size());
    if (is_new) cores_by_node.emplace_back();
    cores_by_node[entry->second].push_back(core);
  }
  for (const std::vector<hwloc_obj_t>& node_cores : cores_by_node) {
    numa_nodes_.push_back({cores_.size(), node_cores.size()});
    for (hwloc_obj_t node_core : node_cores) cores_.push_back(list_cpus(node_core->cpuset));
  }
}

// Ranks get equal numbers of edges, so the node with the fewest cores is the bottleneck.
bool Topology::has_balanced_numa_nodes() const {
  const std::size_t min_core_count =
      std::ranges::min(numa_nodes_, {}, &NumaNode::core_count).core_count;
  return 8 * min_core_count * numa_nodes_.size() >= 7 * cores_.size();
}

int Topology::get_default_rank_count() const {
  const bool has_all_cores = !cpu_quota_ || *cpu_quota_ >= get_core_count();
  return has_all_cores && has_balanced_numa_nodes() ? get_numa_node_count() : 1;
}

CpuAffinity Topology::assign_cpus(int index, int rank_count, int thread_count,
                                  int quota_rank_count) const {
  const bool has_own_node =
      rank_count > 1 && rank_count == get_numa_node_count() && has_balanced_numa_nodes();
  const std::size_t first_core =
      has_own_node ? numa_nodes_[index].first_core : cores_.size() * index / rank_count;
  const std::size_t core_count = has_own_node
                                     ? numa_nodes_[index].core_count
                                     : cores_.size() * (index + 1) / rank_count - first_core;
  const std::size_t quota_thread_count = cpu_quota_
                                             ? static_cast<std::size_t>(std::ceil(*cpu_quota_)) /
                                                   std::max(rank_count, quota_rank_count)
                                             : std::numeric_limits<std::size_t>::max();
  const std::size_t count =
      thread_count > 0 ? thread_count
                       : std::max<std::size_t>(1, std::min(core_count, quota_thread_count));

  CpuAffinity affinity;
  // Every core gets a thread before any core gets a second.
  for (std::size_t sibling = 0; sibling < count && affinity.cpus.size() < count; ++sibling) {
    for (const auto& core : std::span(cores_).subspan(first_core, core_count)) {
      if (sibling < core.size()) affinity.cpus.push_back(core[sibling]);
    }
  }
  const int cpu_count = hwloc_bitmap_weight(hwloc_topology_get_topology_cpuset(hwloc_.get()));
  affinity.is_oversubscribed =
      affinity.cpus.size() < count || count > quota_thread_count || rank_count > get_core_count() ||
      (thread_count > 0 && std::cmp_greater(count * rank_count, cpu_count));
  if (!affinity.is_oversubscribed && count >= core_count) {
    affinity.binding = CpuAffinity::Binding::cpu;
  } else if (!affinity.is_oversubscribed && has_own_node) {
    affinity.binding = CpuAffinity::Binding::numa_node;
  }
  affinity.cpus.resize(count, cores_[first_core][0]);
  return affinity;
}

// A container may forbid binding. That only costs speed, so failures are ignored.
void Topology::bind_thread(unsigned cpu, CpuAffinity::Binding binding) const {
  if (binding == CpuAffinity::Binding::none) return;
  hwloc_obj_t processor = hwloc_get_pu_obj_by_os_index(hwloc_.get(), cpu);
  hwloc_obj_t node = find_memory_parent(processor);
  hwloc_set_cpubind(hwloc_.get(), (binding == CpuAffinity::Binding::cpu ? processor : node)->cpuset,
                    HWLOC_CPUBIND_THREAD);
  if (node->memory_first_child == nullptr) return;
  // Without HWLOC_MEMBIND_STRICT this is a preference, so a full node spills to the others.
  hwloc_set_membind(hwloc_.get(), node->memory_first_child->nodeset, HWLOC_MEMBIND_BIND,
                    HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

void Topology::unbind_thread() const {
  const hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(hwloc_.get());
  hwloc_set_cpubind(hwloc_.get(), all, HWLOC_CPUBIND_THREAD);
  hwloc_set_membind(hwloc_.get(), all, HWLOC_MEMBIND_DEFAULT, HWLOC_MEMBIND_THREAD);
}

DeviceLocality::DeviceLocality()
    : hwloc_(load_topology([](hwloc_topology_t hwloc) {
        hwloc_topology_set_io_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
      })) {}

std::vector<unsigned> DeviceLocality::find_local_cpus(const std::string& pci_address,
                                                      std::span<const std::string> names) const {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(hwloc_.get(), pci_address.c_str());
  for (const std::string& name : names) {
    hwloc_obj_t candidate = nullptr;
    while (device == nullptr &&
           (candidate = hwloc_get_next_osdev(hwloc_.get(), candidate)) != nullptr) {
      // A software device, such as Soft-RoCE, has no bus and is attached to the whole machine.
      if (candidate->name != nullptr && candidate->name == name &&
          candidate->parent->type == HWLOC_OBJ_PCI_DEVICE) {
        device = candidate;
      }
    }
  }
  if (device == nullptr) return {};
  return list_cpus(hwloc_get_non_io_ancestor_obj(hwloc_.get(), device)->cpuset);
}

}  // namespace hubwire
