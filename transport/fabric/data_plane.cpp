#include "transport/fabric/data_plane.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "transport/fabric/connect.hpp"
#include "transport/fabric/discovery.hpp"
#include "transport/fabric/rings.hpp"
#include "transport/launch/address_space.hpp"
#include "transport/launch/host.hpp"
#include "transport/rank_tree.hpp"

namespace hubwire {
namespace {

/// An upper bound on the queues and buffer pools that a provider allocates for one endpoint.
constexpr std::size_t kProviderBufferBytes = std::size_t{32} << 20;

/// Precedes the data of an emulated write.
struct EmulatedWriteHeader {
  std::uint32_t offset;
  std::uint32_t tag;
};

std::string get_shared_memory_name(const JobCredentials& credentials, int rank) {
  return fmt::format("hubwire-{}-{}", credentials.job_id, rank);
}

/// An RDMA device locks both buffers and the provider's own in memory, and many systems allow only
/// 8 MiB of that. All ranks must use the same size. Collective.
std::size_t fit_budget_to_locked_memory(ControlPlane& control, std::size_t budget_bytes) {
  const auto find_min_budget = [&](const std::vector<std::string>& limits) {
    for (const std::string& limit : limits) {
      budget_bytes = std::min<std::size_t>(budget_bytes, std::stoull(limit) / 8);
    }
    return std::to_string(budget_bytes);
  };
  return std::stoull(
      control.gather_and_broadcast(std::to_string(get_locked_memory_limit()), find_min_budget));
}

}  // namespace

DataPlane::DataPlane(ControlPlane& control, Options options)
    : control_(control), options_(std::move(options)) {
  if (options_.ring_budget_bytes == 0) {
    options_.ring_budget_bytes = Rings::get_default_budget(control.size());
  }
}

void DataPlane::open() {
  const std::size_t buffer_bytes =
      Rings::get_buffer_bytes(control_.size(), options_.ring_budget_bytes);
  options_.request.endpoint_bytes = 2 * buffer_bytes + kProviderBufferBytes;
  // The ring size of an RDMA provider is known only later, and the address space that the checks
  // find would be taken by the other threads.
  if (!options_.on_background_error || !is_single_host_job(control_) ||
      control_.size() > kMaxFlatRankCount || is_rdma_provider(options_.request.provider) ||
      is_address_space_limited()) {
    return open_fabric();
  }
  buffers_.emplace(buffer_bytes);
  background_result_ = std::async(std::launch::async, [this] {
    try {
      open_fabric();
    } catch (...) {
      options_.on_background_error(std::current_exception());
      throw;
    }
  });
}

DataPlane::~DataPlane() { join_background_thread(); }

void DataPlane::open_fabric() {
  // Loading is slow, so it comes before the first wait for the other ranks.
  get_fabric_version();
  require_address_space(options_.request.endpoint_bytes, "open the fabric");
  device_ = choose_network_device(control_, options_.request);
  if (!buffers_) {
    const std::size_t budget_bytes =
        is_rdma_provider(device_.provider)
            ? fit_budget_to_locked_memory(control_, options_.ring_budget_bytes)
            : options_.ring_budget_bytes;
    buffers_.emplace(Rings::get_buffer_bytes(control_.size(), budget_bytes));
  }
  const EndpointOptions options{device_,
                                get_shared_memory_name(control_.get_credentials(), control_.rank()),
                                control_.size()};
  endpoint_ = open_endpoint(options, *buffers_);
  connect_ranks(*endpoint_, control_, device_);
  // Every peer has mapped the file. Without its name, even SIGKILL leaves nothing behind.
  shm_unlink(options.shared_memory_name.c_str());
  is_open_ = true;
}

const NetworkDevice& DataPlane::wait_until_open() {
  if (!is_open_) background_result_.get();
  return device_;
}

void DataPlane::join_background_thread() {
  if (background_result_.valid()) background_result_.wait();
}

std::optional<std::size_t> DataPlane::get_min_zero_copy_bytes() const {
  return is_open_ ? endpoint_->get_min_zero_copy_bytes() : std::nullopt;
}

bool DataPlane::try_write(int peer, Bytes source, Bytes zero_copy_source, std::size_t offset,
                          std::uint32_t tag) {
  if (is_open_) return endpoint_->try_write(peer, source, zero_copy_source, offset, tag);
  const EmulatedWriteHeader header{static_cast<std::uint32_t>(offset), tag};
  std::string body(reinterpret_cast<const char*>(&header), sizeof header);
  body.append(reinterpret_cast<const char*>(source.data()), source.size());
  control_.send_message(peer, ControlPlane::kEmulatedWriteChannel, body);
  return true;
}

std::span<const std::uint32_t> DataPlane::poll() {
  emulated_tags_.clear();
  while (const auto message = control_.get_mailbox().try_pop(ControlPlane::kEmulatedWriteChannel)) {
    const std::string_view body = message->body;
    const std::span<std::byte> buffer = buffers_->receive.span();
    EmulatedWriteHeader header{};
    if (body.copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header ||
        header.offset + (body.size() - sizeof header) > buffer.size()) {
      throw RunError(fmt::format("rank {} sent a write of {} bytes to the invalid offset {}",
                                 message->sender, body.size(), header.offset));
    }
    std::memcpy(buffer.data() + header.offset, body.data() + sizeof header,
                body.size() - sizeof header);
    emulated_tags_.push_back(header.tag);
  }
  if (emulated_tags_.empty() && is_open_) return endpoint_->poll();
  return emulated_tags_;
}

void remove_shared_memory(const JobCredentials& credentials) {
  for (int rank = 0; rank < credentials.rank_count; ++rank) {
    shm_unlink(get_shared_memory_name(credentials, rank).c_str());
  }
}

}  // namespace hubwire
