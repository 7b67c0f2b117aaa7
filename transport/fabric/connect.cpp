#include "transport/fabric/connect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/stopwatch.hpp"
#include "transport/fabric/rings.hpp"
#include "transport/polling_backoff.hpp"
#include "transport/rank_tree.hpp"

namespace hubwire {
namespace {

/// A probe's tag is its sender's rank, and the address table's is this flag and its size.
constexpr std::uint32_t kAddressTableFlag = 1U << 31;
/// A probe uses reserved bytes that credits do not, because the rings may already be in use.
constexpr std::size_t kProbeOffset = Rings::kReservedBytes / 2;
constexpr std::size_t kProbeBytes = 8;
constexpr double kMinConnectTimeoutSeconds = 5;
/// A longer gap between two polls means that this process was suspended or had no CPU.
constexpr double kMaxPollGapSeconds = 0.02;

std::vector<int> list_all_peers(int rank, int rank_count) {
  std::vector<int> peers(rank_count);
  std::iota(peers.begin(), peers.end(), 0);
  peers.erase(peers.begin() + rank);
  return peers;
}

std::vector<int> list_initial_peers(int rank, int rank_count) {
  if (rank_count <= kMaxFlatRankCount) return list_all_peers(rank, rank_count);
  RankTreeNode node(rank, rank_count);
  if (rank != 0) node.children.push_back(node.parent);
  return std::move(node.children);
}

class RankConnector {
 public:
  RankConnector(Endpoint& endpoint, ControlPlane& control, const NetworkDevice& device)
      : endpoint_(endpoint), control_(control), device_(device) {}

  void connect() {
    const std::vector<int> initial_peers = list_initial_peers(control_.rank(), control_.size());
    exchange_initial_addresses(initial_peers);
    control_.barrier();
    exchange_probes(initial_peers);
    if (control_.size() > kMaxFlatRankCount) {
      broadcast_address_table();
      if (device_.provider == "shm") {
        run_polling_barrier();
        exchange_probes(list_all_peers(control_.rank(), control_.size()));
      }
    }
    run_polling_barrier();
    // No rank may write to the rings while another still polls here.
    control_.barrier();
  }

 private:
  void exchange_initial_addresses(const std::vector<int>& peers) {
    const auto coordinate = [&](const std::vector<std::string>& requests) {
      std::vector<std::string> replies;
      for (int rank = 0; rank < control_.size(); ++rank) {
        address_table_.push_back(unpack_strings(requests[rank]).at(0));
        std::string& reply = replies.emplace_back();
        for (const int peer : list_initial_peers(rank, control_.size())) reply += requests[peer];
      }
      return replies;
    };
    const std::vector<std::string> fields = unpack_strings(control_.gather_and_scatter(
        pack_strings(std::array{endpoint_.get_address(), describe_own_end()}), coordinate));
    for (std::size_t index = 0; index < peers.size(); ++index) {
      endpoint_.insert_peer_address(peers[index], fields.at(2 * index));
      peer_descriptions_[peers[index]] = fields.at(2 * index + 1);
    }
  }

  std::string describe_own_end() const {
    return fmt::format("{}{}{}", device_.describe(), device_.address.empty() ? "" : " at ",
                       device_.address);
  }

  /// Connecting needs both peers to poll. Here all ranks do, so a timeout means a broken link.
  void exchange_probes(std::vector<int> peers) {
    std::erase_if(peers, [&](int peer) { return !probed_peers_.insert(peer).second; });
    std::vector<int> unsent_peers = peers;
    const Bytes probe = endpoint_.get_send_buffer().subspan(kProbeOffset, kProbeBytes);
    const double timeout_seconds =
        std::max(kMinConnectTimeoutSeconds, control_.get_heartbeat_timeout() / 3);
    double idle_seconds = 0;
    Stopwatch since_last_poll;
    poll_until([&] {
      std::erase_if(unsent_peers, [&](int peer) {
        return endpoint_.try_write(peer, probe, {}, kProbeOffset, control_.rank());
      });
      if (std::erase_if(peers, [&](int peer) { return responding_peers_.contains(peer); }) > 0) {
        idle_seconds = 0;
      }
      const std::vector<int>& pending_peers = unsent_peers.empty() ? peers : unsent_peers;
      if (pending_peers.empty()) return true;
      idle_seconds += std::min(since_last_poll.lap(), kMaxPollGapSeconds);
      if (idle_seconds < timeout_seconds) return false;
      throw RunError(fmt::format(
          "no connection within {:g} s from {} to rank {} with {}; check the link and the "
          "firewall, or choose another network with --interface or --provider",
          timeout_seconds, describe_own_end(), pending_peers[0],
          peer_descriptions_.emplace(pending_peers[0], device_.provider).first->second));
    });
    poll_until([&] { return endpoint_.is_flushed(); });
  }

  /// The table fits, because the buffers have at least 1 KiB per peer.
  void broadcast_address_table() {
    std::string table = pack_strings(address_table_);
    if (control_.rank() != 0) {
      poll_until([&] { return table_bytes_.has_value(); });
      const Bytes buffer = endpoint_.get_receive_buffer().subspan(Rings::kReservedBytes);
      table.assign(reinterpret_cast<const char*>(buffer.data()),
                   std::min(*table_bytes_, buffer.size()));
    }
    const auto source = endpoint_.get_send_buffer().subspan(Rings::kReservedBytes, table.size());
    std::ranges::copy(std::as_bytes(std::span(table)), source.begin());
    const RankTreeNode node(control_.rank(), control_.size());
    for (const int child : node.children) {
      poll_until([&] {
        return endpoint_.try_write(child, source, {}, Rings::kReservedBytes,
                                   kAddressTableFlag | source.size());
      });
    }
    poll_until([&] { return endpoint_.is_flushed(); });
    const std::vector<std::string> addresses = unpack_strings(table);
    for (const int peer : list_all_peers(control_.rank(), control_.size())) {
      endpoint_.insert_peer_address(peer, addresses.at(peer));
    }
  }

  /// A peer's write may need this rank's polling in order to complete.
  void run_polling_barrier() {
    const auto wait = [&](absl::FunctionRef<bool()> is_done) { poll_until(is_done); };
    control_.barrier(wait);
  }

  void poll_until(absl::FunctionRef<bool()> is_done) {
    for (PollingBackoff backoff(/*is_oversubscribed=*/true); !is_done();) {
      control_.check_failure();
      const std::span<const std::uint32_t> tags = endpoint_.poll();
      for (const std::uint32_t tag : tags) {
        if ((tag & kAddressTableFlag) != 0) {
          table_bytes_ = tag ^ kAddressTableFlag;
        } else {
          responding_peers_.insert(static_cast<int>(tag));
        }
      }
      if (tags.empty()) {
        backoff.pause();
        control_.report_waiting_for(control_.rank());
      } else {
        backoff.reset();
        control_.report_progress();
      }
    }
    control_.report_progress();
  }

  Endpoint& endpoint_;
  ControlPlane& control_;
  const NetworkDevice& device_;
  /// Only on rank 0.
  std::vector<std::string> address_table_;
  std::map<int, std::string> peer_descriptions_;
  std::set<int> probed_peers_;
  std::set<int> responding_peers_;
  std::optional<std::size_t> table_bytes_;
};

}  // namespace

void connect_ranks(Endpoint& endpoint, ControlPlane& control, const NetworkDevice& device) {
  RankConnector(endpoint, control, device).connect();
}

}  // namespace hubwire
