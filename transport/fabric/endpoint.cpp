#include "transport/fabric/endpoint.hpp"

#include <fmt/format.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <random>
#include <vector>

#include "transport/fabric/libfabric.hpp"
#include "transport/fabric/rings.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kMaxWritesInFlight = 512;
constexpr std::size_t kMinCompletionQueueEntries = 2048;
constexpr std::size_t kShmQueueEntries = 256;
constexpr std::size_t kCompletionsPerPoll = 64;

struct CloseFid {
  template <class Object>
  void operator()(Object* object) const {
    fi_close(&object->fid);
  }
};
template <class Object>
using Fid = std::unique_ptr<Object, CloseFid>;

iovec to_iovec(Bytes bytes) { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

/// Restores the signal handlers that the shm provider replaces when it opens an endpoint.
class SignalHandlerGuard {
 public:
  SignalHandlerGuard() {
    for (auto& [number, action] : saved_) sigaction(number, nullptr, &action);
  }
  SignalHandlerGuard(const SignalHandlerGuard&) = delete;
  SignalHandlerGuard& operator=(const SignalHandlerGuard&) = delete;
  ~SignalHandlerGuard() {
    for (const auto& [number, action] : saved_) sigaction(number, &action, nullptr);
  }

 private:
  std::array<std::pair<int, struct sigaction>, 4> saved_{
      {{SIGINT, {}}, {SIGTERM, {}}, {SIGBUS, {}}, {SIGSEGV, {}}}};
};

class FabricEndpoint final : public Endpoint {
 public:
  FabricEndpoint(FabricInfo info, const EndpointOptions& options, const RingBuffers& buffers)
      : info_(std::move(info)),
        device_description_(options.device.describe()),
        buffers_(buffers),
        targets_(options.rank_count) {
    open_domain(options.rank_count);
    enable_endpoint(options);
    receive_region_ = register_memory(buffers.receive.span(), FI_REMOTE_WRITE);
    send_region_ = register_memory(buffers.send.span(), FI_WRITE);
    for (WriteContext& write : writes_) free_writes_.push_back(&write);
  }

  ~FabricEndpoint() override {
    // Verbs crashes when an endpoint is closed with an unread completion. Other providers must not
    // make progress here, because after a failure the sources of zero-copy writes have been freed.
    while (has_mr_mode(FI_MR_LOCAL) &&
           fi_cq_read(completion_queue_.get(), completions_.data(), completions_.size()) > 0) {
    }
    // fi_mr(3) closes an endpoint before its bound regions, but cxi requires the opposite order.
    fid_ep* const endpoint = endpoint_.release();
    if (fi_close(&endpoint->fid) != -FI_EBUSY) return;
    receive_region_.reset();
    send_region_.reset();
    fi_close(&endpoint->fid);
  }

  std::string get_address() const override {
    WireAddress address{.key = fi_mr_key(receive_region_.get())};
    if (has_mr_mode(FI_MR_VIRT_ADDR)) {
      address.base = reinterpret_cast<std::uintptr_t>(get_receive_buffer().data());
    }
    std::size_t length = address.name.size() - 1;
    check_result(fi_getname(&endpoint_->fid, address.name.data(), &length),
                 "get the endpoint's name");
    return {reinterpret_cast<const char*>(&address), offsetof(WireAddress, name) + length};
  }

  void insert_peer_address(int peer, std::string_view encoded) override {
    Target& target = targets_.at(peer);
    if (target.address != FI_ADDR_UNSPEC) return;
    WireAddress address;
    encoded.copy(reinterpret_cast<char*>(&address), sizeof address - 1);
    const std::scoped_lock lock(get_fabric_setup_mutex());
    if (fi_av_insert(address_vector_.get(), address.name.data(), 1, &target.address, 0, nullptr) !=
        1) {
      throw RunError(
          fmt::format("cannot insert the address of rank {} over {}", peer, device_description_));
    }
    target.base = address.base;
    target.key = address.key;
  }

  Bytes get_receive_buffer() const override { return buffers_.receive.span(); }
  std::span<std::byte> get_send_buffer() override { return buffers_.send.span(); }
  bool is_flushed() const override { return free_writes_.size() == writes_.size(); }

  std::optional<std::size_t> get_min_zero_copy_bytes() const override {
    if (has_mr_mode(FI_MR_LOCAL) || info_->tx_attr->iov_limit < 2) return std::nullopt;
    return std::size_t{info_->ep_attr->protocol == FI_PROTO_SHM ? 64U : 128U} << 10;
  }

  bool try_write(int peer, Bytes source, Bytes zero_copy_source, std::size_t offset,
                 std::uint32_t tag) override {
    if (free_writes_.empty()) return false;
    WriteContext* write = free_writes_.back();
    write->peer = peer;
    const Target& target = targets_[peer];
    std::array<void*, 2> descriptors{fi_mr_desc(send_region_.get()), nullptr};
    ssize_t result = 0;
    if (zero_copy_source.empty()) {
      // cxi carries completion data only in this call. Its iov_limit of 1 excludes the other
      // branch.
      result = fi_writedata(endpoint_.get(), source.data(), source.size(), descriptors[0], tag,
                            target.address, target.base + offset, target.key, write);
    } else {
      const std::array<iovec, 2> sources{to_iovec(source), to_iovec(zero_copy_source)};
      const fi_rma_iov destination{target.base + offset, source.size() + zero_copy_source.size(),
                                   target.key};
      const fi_msg_rma message{.msg_iov = sources.data(),
                               .desc = descriptors.data(),
                               .iov_count = sources.size(),
                               .addr = target.address,
                               .rma_iov = &destination,
                               .rma_iov_count = 1,
                               .context = write,
                               .data = tag};
      result = fi_writemsg(endpoint_.get(), &message, FI_REMOTE_CQ_DATA | FI_COMPLETION);
    }
    if (result == -FI_EAGAIN) return false;
    if (result < 0) throw RmaError(format_error(fmt::format("write to rank {}", peer), -result));
    free_writes_.pop_back();
    return true;
  }

  std::span<const std::uint32_t> poll() override {
    const ssize_t count =
        fi_cq_read(completion_queue_.get(), completions_.data(), completions_.size());
    if (count == -FI_EAGAIN) return {};
    if (count == -FI_EAVAIL) {
      read_error_completion();
      return {};
    }
    check_result(count, "read the completion queue");
    std::size_t tag_count = 0;
    for (const fi_cq_data_entry& entry : std::span(completions_).first(count)) {
      if ((entry.flags & FI_REMOTE_WRITE) != 0) {
        tags_[tag_count++] = static_cast<std::uint32_t>(entry.data);
      } else if (entry.op_context != nullptr) {
        free_writes_.push_back(static_cast<WriteContext*>(entry.op_context));
      }
    }
    return std::span(tags_).first(tag_count);
  }

 private:
  struct WireAddress {
    std::uint64_t base = 0;
    std::uint64_t key = 0;
    std::array<char, 256> name{};
  };
  struct Target {
    fi_addr_t address = FI_ADDR_UNSPEC;
    std::uint64_t base = 0;
    std::uint64_t key = 0;
  };
  struct WriteContext {
    /// Owned by the provider until the write completes.
    fi_context2 provider_context;
    int peer;
  };

  bool has_mr_mode(int mode) const { return (info_->domain_attr->mr_mode & mode) != 0; }

  std::string format_error(std::string_view action, long code) const {
    return fmt::format("cannot {} over {}: {}{}", action, device_description_,
                       load_libfabric().strerror(static_cast<int>(code)),
                       code == FI_ENOMEM ? "; `ulimit -l` or `ulimit -v` may be too low" : "");
  }

  void check_result(long result, std::string_view action) const {
    if (result < 0) throw RunError(format_error(action, -result));
  }

  /// Calls `open(Object**)` and takes ownership of the result.
  template <class Object, class Open>
  Fid<Object> open_fid(std::string_view action, const Open& open) const {
    Object* object = nullptr;
    check_result(open(&object), action);
    return Fid<Object>(object);
  }

  void open_domain(int rank_count) {
    fabric_ = open_fid<fid_fabric>("open the fabric", [&](auto output) {
      return load_libfabric().fabric(info_->fabric_attr, output, nullptr);
    });
    domain_ = open_fid<fid_domain>("open the fabric's domain", [&](auto output) {
      return fi_domain(fabric_.get(), info_.get(), output, nullptr);
    });
    // A hardware queue, as on efa-direct, fails permanently if it overflows.
    fi_cq_attr queue_attributes{
        .size = std::max(kMinCompletionQueueEntries,
                         kMaxWritesInFlight + Rings::get_max_incoming_writes(rank_count)),
        .format = FI_CQ_FORMAT_DATA};
    completion_queue_ = open_fid<fid_cq>("open a completion queue", [&](auto output) {
      return fi_cq_open(domain_.get(), &queue_attributes, output, nullptr);
    });
    fi_av_attr vector_attributes{.type = FI_AV_TABLE,
                                 .count = static_cast<std::size_t>(rank_count)};
    address_vector_ = open_fid<fid_av>("open an address vector", [&](auto output) {
      return fi_av_open(domain_.get(), &vector_attributes, output, nullptr);
    });
  }

  void enable_endpoint(const EndpointOptions& options) {
    endpoint_ = open_fid<fid_ep>("open an endpoint", [&](auto output) {
      return fi_endpoint(domain_.get(), info_.get(), output, nullptr);
    });
    if (options.device.provider == "shm") {
      std::string name = "fi_ns://" + options.shared_memory_name;
      check_result(fi_setname(&endpoint_->fid, name.data(), name.size() + 1), "name the endpoint");
    }
    check_result(fi_ep_bind(endpoint_.get(), &address_vector_->fid, 0), "bind the address vector");
    check_result(fi_ep_bind(endpoint_.get(), &completion_queue_->fid, FI_TRANSMIT | FI_RECV),
                 "bind the completion queue");
    check_result(fi_enable(endpoint_.get()), "enable the endpoint");
  }

  /// On tcp, only the key protects the receive buffer from unauthenticated peers.
  std::uint64_t generate_random_key() const {
    std::random_device entropy;
    const std::uint64_t key = std::uniform_int_distribution<std::uint64_t>()(entropy);
    return key >> (64 - 8 * std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8));
  }

  Fid<fid_mr> register_memory(std::span<std::byte> memory, std::uint64_t access) {
    auto region = open_fid<fid_mr>("register the rings", [&](auto output) {
      return fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0,
                       generate_random_key(), 0, output, nullptr);
    });
    if (has_mr_mode(FI_MR_ENDPOINT)) {
      check_result(fi_mr_bind(region.get(), &endpoint_->fid, 0), "bind the rings");
      check_result(fi_mr_enable(region.get()), "enable the rings");
    }
    return region;
  }

  /// Ignores errors on the receiving side, which an unauthenticated peer caused or the writing rank
  /// also sees.
  void read_error_completion() {
    fi_cq_err_entry error{};
    check_result(fi_cq_readerr(completion_queue_.get(), &error, 0), "read an error completion");
    for (const WriteContext& write : writes_) {
      if (&write != error.op_context) continue;
      std::string message = format_error(fmt::format("write to rank {}", write.peer), error.err);
      // verbs reports every failed work request as FI_EIO, with the cause in prov_errno.
      std::array<char, 512> buffer{};
      const char* detail = error.prov_errno == 0
                               ? nullptr
                               : fi_cq_strerror(completion_queue_.get(), error.prov_errno,
                                                error.err_data, buffer.data(), buffer.size() - 1);
      if (detail != nullptr) {
        message += fmt::format(" (provider error {}: {})", error.prov_errno, detail);
      }
      throw RmaError(message);
    }
  }

  FabricInfo info_;
  std::string device_description_;
  const RingBuffers& buffers_;
  std::array<WriteContext, kMaxWritesInFlight> writes_{};
  std::vector<WriteContext*> free_writes_;
  /// Indexed by rank.
  std::vector<Target> targets_;
  std::array<fi_cq_data_entry, kCompletionsPerPoll> completions_{};
  std::array<std::uint32_t, kCompletionsPerPoll> tags_{};
  Fid<fid_fabric> fabric_;
  Fid<fid_domain> domain_;
  Fid<fid_cq> completion_queue_;
  Fid<fid_av> address_vector_;
  Fid<fid_mr> receive_region_;
  Fid<fid_mr> send_region_;
  Fid<fid_ep> endpoint_;
};

}  // namespace

std::unique_ptr<Endpoint> open_endpoint(const EndpointOptions& options,
                                        const RingBuffers& buffers) {
  const NetworkDevice& device = options.device;
  const FabricInfo list = query_fabric(device.provider, device.address);
  const fi_info* match = list.get();
  while (match != nullptr && !device.name.empty() && device.name != match->domain_attr->name) {
    match = match->next;
  }
  if (match == nullptr) {
    throw InputError(
        fmt::format("the provider '{}' is not available{}{}; `hubwire doctor` lists those that are",
                    device.provider, device.address.empty() ? "" : " at ", device.address));
  }
  const std::scoped_lock lock(get_fabric_setup_mutex());
  FabricInfo info(load_libfabric().dupinfo(match), load_libfabric().freeinfo);
  if (!info) throw std::bad_alloc();
  // Every peer eventually touches all of a shm receive queue, so it is resident once per rank.
  if (device.provider == "shm") info->rx_attr->size = kShmQueueEntries;
  const SignalHandlerGuard guard;
  return std::make_unique<FabricEndpoint>(std::move(info), options, buffers);
}

}  // namespace hubwire
