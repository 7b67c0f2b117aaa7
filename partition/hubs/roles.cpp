#include "partition/hubs/roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>

#include "platform/error.hpp"

namespace hubwire {
namespace {

enum RoleChannel : std::uint8_t {
  kOrder = 16,
  kNodeMemory,
  kHubTable,
  kResourceRequest,
  kResources,
  kStorageRequest,
  kStorage,
  kSpaces,
  kClusterSpaces,
  kAllocationTable,
};

/// A control message with a fixed header and a list of items.
template <class Header, class Item>
struct TypedMessage {
  static_assert(std::has_unique_object_representations_v<Header>);

  Header header{};
  std::vector<Item> items;
  int sender = 0;

  void send(Communicator& comm, int rank, RoleChannel channel) const {
    std::string body(reinterpret_cast<const char*>(&header), sizeof header);
    body.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
    comm.send_control_message(rank, channel, std::as_bytes(std::span(body)));
  }

  static TypedMessage receive(Communicator& comm, RoleChannel channel) {
    const auto received = comm.receive_control_message(channel);
    const std::string& body = received.body;
    if (body.size() < sizeof(Header) || (body.size() - sizeof(Header)) % sizeof(Item) != 0) {
      throw RunError(fmt::format("rank {} sent a control message of invalid size {} on channel {}",
                                 received.sender, body.size(), static_cast<int>(channel)));
    }
    TypedMessage message{.items = std::vector<Item>((body.size() - sizeof(Header)) / sizeof(Item)),
                         .sender = received.sender};
    std::memcpy(&message.header, body.data(), sizeof(Header));
    std::copy(body.begin() + sizeof(Header), body.end(),
              reinterpret_cast<char*>(message.items.data()));
    return message;
  }

  /// One message from each rank, indexed by rank.
  static std::vector<TypedMessage> receive_from_all(Communicator& comm, RoleChannel channel) {
    std::vector<TypedMessage> messages(comm.size());
    for (int count = 0; count < comm.size(); ++count) {
      TypedMessage message = receive(comm, channel);
      messages.at(message.sender) = std::move(message);
    }
    return messages;
  }
};

struct OrderHeader {
  std::uint64_t ids;
  /// Zero if none was given.
  std::uint64_t hub_threshold;
};

struct HubTableHeader {
  StorageDemand demand;
  std::uint64_t unassigned_load;
};

using OrderMessage = TypedMessage<OrderHeader, char>;
using MemoryMessage = TypedMessage<std::uint64_t, char>;
using HubTableMessage = TypedMessage<HubTableHeader, ClusteredHub>;
using AllocationMessage = TypedMessage<StorageDemand, Hub>;
using NodesMessage = TypedMessage<StorageDemand, std::int32_t>;
using SpacesMessage = TypedMessage<StorageDemand, Space>;

/// Allocates to `node` the heaviest of `hubs` that fit its `capacity`, and removes them from the
/// list, which is in descending order of load.
void fill_space(std::int32_t node, Space& space, std::uint64_t capacity, std::vector<Hub*>& hubs) {
  std::size_t remaining_count = 0;
  for (Hub* const hub : hubs) {
    if (space.allocated_load + hub->load <= capacity) {
      hub->space = node;
      space.allocated_load += hub->load;
    } else {
      hubs[remaining_count++] = hub;
    }
  }
  hubs.resize(remaining_count);
}

/// Fills the largest space with the hubs of the first cluster, the next largest with those of the
/// second, and so on. The hubs that did not fit then fill whatever capacity the clusters leave.
/// Returns each cluster's space.
std::vector<std::int32_t> fill_spaces(std::vector<Space>& spaces, std::vector<ClusteredHub>& rows,
                                      std::span<const std::uint64_t> unassigned_loads) {
  std::vector<std::int32_t> nodes(spaces.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, std::greater<>(),
                           [&](std::int32_t node) { return spaces[node].size; });
  std::vector<std::vector<Hub*>> clusters(spaces.size());
  for (ClusteredHub& row : rows) clusters.at(row.cluster).push_back(&row.hub);

  std::vector<Hub*> overflow;
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    std::vector<Hub*>& hubs = clusters[cluster];
    Space& space = spaces[nodes[cluster]];
    std::ranges::stable_sort(hubs, std::greater<>(), &Hub::load);
    fill_space(nodes[cluster], space, space.size, hubs);
    overflow.insert(overflow.end(), hubs.begin(), hubs.end());
  }
  std::ranges::stable_sort(overflow, std::greater<>(), &Hub::load);
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    Space& space = spaces[nodes[cluster]];
    fill_space(nodes[cluster], space, space.size - std::min(space.size, unassigned_loads[cluster]),
               overflow);
  }
  return nodes;
}

std::string format_memory_size(std::uint64_t bytes) {
  return fmt::format("{:.1f} MiB ({} bytes)", static_cast<double>(bytes) / (1 << 20), bytes);
}

}  // namespace

std::vector<std::uint64_t> compute_space_sizes(StorageDemand demand,
                                               std::span<const std::uint64_t> memory_bytes) {
  const std::uint64_t available_bytes = std::reduce(memory_bytes.begin(), memory_bytes.end());
  if (available_bytes < demand.bytes) {
    throw InputError(fmt::format(
        "the graph needs at least {} of memory, but {} is available to the job; use more hosts",
        format_memory_size(demand.bytes), format_memory_size(available_bytes)));
  }
  const double load_per_byte = static_cast<double>(demand.load) / std::max<double>(demand.bytes, 1);
  std::vector<std::size_t> nodes(memory_bytes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, {}, [&](std::size_t node) { return memory_bytes[node]; });
  std::vector<std::uint64_t> sizes(nodes.size());
  std::uint64_t remaining_load = demand.load + demand.load / 12;
  std::uint64_t remaining_count = nodes.size();
  for (const std::size_t node : nodes) {
    const std::uint64_t limit = std::ceil(static_cast<double>(memory_bytes[node]) * load_per_byte);
    sizes[node] = std::min(limit, (remaining_load + remaining_count - 1) / remaining_count);
    remaining_load -= sizes[node];
    --remaining_count;
  }
  return sizes;
}

void Master::order_conversion(const ConversionOrder& order) {
  const OrderMessage message{
      {static_cast<std::uint64_t>(order.ids), order.hub_threshold.value_or(0)},
      {order.address.begin(), order.address.end()}};
  for (int part = 0; part < comm_.size(); ++part) message.send(comm_, part, kOrder);
}

void Master::answer_resource_request() {
  NodesMessage message = NodesMessage::receive(comm_, kResourceRequest);
  message.items.resize(comm_.size());
  std::iota(message.items.begin(), message.items.end(), 0);
  message.send(comm_, message.sender, kResources);
}

ConversionOrder Converter::receive_order() {
  const OrderMessage message = OrderMessage::receive(comm_, kOrder);
  ConversionOrder order{{message.items.begin(), message.items.end()},
                        static_cast<IdKind>(message.header.ids)};
  if (message.header.hub_threshold > 0) order.hub_threshold = message.header.hub_threshold;
  return order;
}

void Converter::send_hub_table(const HubTablePart& table, StorageDemand demand,
                               std::uint64_t memory_bytes) {
  MemoryMessage{memory_bytes}.send(comm_, roles_.metadata_server, kNodeMemory);
  HubTableMessage{{demand, table.unassigned_load}, table.rows}.send(comm_, roles_.balancer,
                                                                    kHubTable);
}

Allocation Converter::receive_allocation() {
  return {SpacesMessage::receive(comm_, kSpaces).items,
          AllocationMessage::receive(comm_, kAllocationTable).items,
          NodesMessage::receive(comm_, kClusterSpaces).items};
}

void Balancer::request_resources() {
  for (const HubTableMessage& part : HubTableMessage::receive_from_all(comm_, kHubTable)) {
    demand_ = demand_ + part.header.demand;
    unassigned_loads_.push_back(part.header.unassigned_load);
    rows_.insert(rows_.end(), part.items.begin(), part.items.end());
    part_ends_.push_back(rows_.size());
  }
  NodesMessage{demand_}.send(comm_, roles_.master, kResourceRequest);
}

void Balancer::request_storage() {
  const NodesMessage request{demand_, NodesMessage::receive(comm_, kResources).items};
  request.send(comm_, roles_.metadata_server, kStorageRequest);
}

Allocation Balancer::allocate_hubs() {
  SpacesMessage spaces = SpacesMessage::receive(comm_, kStorage);
  NodesMessage cluster_spaces{demand_, fill_spaces(spaces.items, rows_, unassigned_loads_)};
  std::vector<Hub> hubs(rows_.size());
  std::ranges::transform(rows_, hubs.begin(), &ClusteredHub::hub);
  const Hub* begin = hubs.data();
  for (int part = 0; part < comm_.size(); ++part) {
    const Hub* const end = hubs.data() + part_ends_[part];
    spaces.send(comm_, part, kSpaces);
    cluster_spaces.send(comm_, part, kClusterSpaces);
    AllocationMessage{demand_, {std::exchange(begin, end), end}}.send(comm_, part,
                                                                      kAllocationTable);
  }
  return {std::move(spaces.items), std::move(hubs), std::move(cluster_spaces.items)};
}

void MetadataServer::answer_storage_request() {
  const std::vector<MemoryMessage> memory = MemoryMessage::receive_from_all(comm_, kNodeMemory);
  const NodesMessage request = NodesMessage::receive(comm_, kStorageRequest);
  std::vector<std::uint64_t> memory_bytes;
  memory_bytes.reserve(request.items.size());
  for (const std::int32_t node : request.items) memory_bytes.push_back(memory.at(node).header);
  SpacesMessage reply{request.header};
  for (const std::uint64_t size : compute_space_sizes(request.header, memory_bytes)) {
    reply.items.push_back({size});
  }
  reply.send(comm_, request.sender, kStorage);
}

}  // namespace hubwire
