// The roles that allocate hubs to ranks. They share nothing but control messages, so each can run
// on any rank. A method that answers a message blocks until it arrives; where roles share a thread,
// the caller invokes them in the order of the step numbers.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/ids.hpp"
#include "io/read_graph.hpp"
#include "transport/communicator.hpp"

namespace hubwire {

/// The ranks of the singleton roles. Every rank is a compute node and has a converter part.
struct RoleRanks {
  int master = 0;
  int balancer = 0;
  int metadata_server = 0;
};

struct ConversionOrder {
  std::string address;
  /// The conversion flag: whether names are converted to ids.
  IdKind ids = IdKind::automatic;
  /// If unset, the converter uses its default.
  std::optional<std::uint64_t> hub_threshold;
};

/// A row of the allocation table. Prepared graphs store this struct.
struct Hub {
  /// The space of a hub that fits nowhere together with its assigned neighbors. They stay with
  /// their cluster, and refinement may move them.
  static constexpr std::int64_t kNoSpace = -1;

  GlobalId id = 0;
  std::uint64_t degree = 0;
  /// The Load::stored of the hub and its assigned neighbors.
  std::uint64_t load = 0;
  std::int64_t space = kNoSpace;
};

/// A row of the hub table.
struct ClusteredHub {
  Hub hub;
  /// There is one cluster for each rank, numbered in descending order of target size.
  std::uint64_t cluster = 0;
};

/// One converter part's rows of the hub table.
struct HubTablePart {
  std::vector<ClusteredHub> rows;
  /// The Load::stored of the vertices without a hub in the cluster whose number is this rank.
  std::uint64_t unassigned_load = 0;
};

/// The storage that vertices and their edges need.
struct StorageDemand {
  /// In units of Load::stored.
  std::uint64_t load = 0;
  std::uint64_t bytes = 0;

  StorageDemand operator+(const StorageDemand& other) const {
    return {load + other.load, bytes + other.bytes};
  }
};

/// The storage space on one compute node, in units of Load::stored. Prepared graphs store it.
struct Space {
  std::uint64_t size = 0;
  /// The load of the hubs that are allocated to it.
  std::uint64_t allocated_load = 0;
};

struct Allocation {
  /// Indexed by compute node.
  std::vector<Space> spaces;
  std::vector<Hub> hubs;
  /// Indexed by cluster: the space of its vertices that have no allocated hub.
  std::vector<std::int32_t> cluster_spaces;
};

/// The size of each node's space: as equal as `memory_bytes` allows, and in total 1/12 more than
/// `demand`, which covers PartTargets::kTolerance. Throws InputError if the memory is too small.
std::vector<std::uint64_t> compute_space_sizes(StorageDemand demand,
                                               std::span<const std::uint64_t> memory_bytes);

class Master {
 public:
  explicit Master(Communicator& comm) : comm_(comm) {}

  /// Step 1: sends the job to the converter's parts.
  void order_conversion(const ConversionOrder& order);
  /// Step 5: sends the balancer the job's compute nodes.
  void answer_resource_request();

 private:
  Communicator& comm_;
};

/// The messages of one rank's part of the converter.
class Converter {
 public:
  Converter(Communicator& comm, RoleRanks roles) : comm_(comm), roles_(roles) {}

  /// Step 2.
  ConversionOrder receive_order();
  /// Step 3: sends the metadata server this node's memory size, and the balancer this part's hubs
  /// and storage demand.
  void send_hub_table(const HubTablePart& table, StorageDemand demand, std::uint64_t memory_bytes);
  /// Step 9: all spaces and clusters, and this part's hubs in the order in which it sent them.
  Allocation receive_allocation();

 private:
  Communicator& comm_;
  RoleRanks roles_;
};

class Balancer {
 public:
  Balancer(Communicator& comm, RoleRanks roles) : comm_(comm), roles_(roles) {}

  /// Step 4: concatenates the parts of the hub table, and asks the master for the compute nodes.
  void request_resources();
  /// Step 6: asks the metadata server for storage on those nodes.
  void request_storage();
  /// Step 8: fills the spaces with hubs, and sends each converter part its rows of the table.
  Allocation allocate_hubs();

 private:
  Communicator& comm_;
  RoleRanks roles_;
  StorageDemand demand_;
  std::vector<ClusteredHub> rows_;
  /// Indexed by converter part: the end of its rows in `rows_`.
  std::vector<std::size_t> part_ends_;
  /// Indexed by cluster.
  std::vector<std::uint64_t> unassigned_loads_;
};

class MetadataServer {
 public:
  explicit MetadataServer(Communicator& comm) : comm_(comm) {}

  /// Step 7: allocates a space on each node, with compute_space_sizes().
  void answer_storage_request();

 private:
  Communicator& comm_;
};

}  // namespace hubwire
