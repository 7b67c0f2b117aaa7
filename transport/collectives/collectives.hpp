#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "platform/array.hpp"
#include "platform/error.hpp"
#include "transport/communicator.hpp"

namespace hubwire {

/// Reinterprets a batch as items.
template <class T>
std::span<const T> view_items(Bytes batch) {
  static_assert(alignof(T) <= 8);
  if (batch.size() % sizeof(T) != 0) {
    throw RunError("a peer sent a batch of " + std::to_string(batch.size()) +
                   " bytes, but the item size is " + std::to_string(sizeof(T)));
  }
  return {reinterpret_cast<const T*>(batch.data()), batch.size() / sizeof(T)};
}

/// One round in which any rank streams items to any other.
template <class T>
class Exchange {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= Communicator::kMaxUnitBytes);

 public:
  /// `receive(sender, std::span<const T>)` runs inside send() and finish().
  template <class Receive>
  Exchange(Communicator& comm, Receive receive) : comm_(comm) {
    comm.begin_exchange([receive = std::move(receive)](int sender, Bytes batch) mutable {
      receive(sender, view_items<T>(batch));
    });
  }

  void send(int peer, std::span<const T> items) {
    comm_.send(peer, std::as_bytes(items), sizeof(T));
  }

  void finish() {
    comm_.finish_exchange({}, [](std::span<std::byte>, Bytes) {});
  }

  /// Also combines every rank's `summary`, at no further cost in messages.
  template <class Summary, class Combine>
  Summary finish(Summary summary, const Combine& combine) {
    static_assert(std::is_trivially_copyable_v<Summary> &&
                  sizeof(Summary) <= Communicator::kMaxSummaryBytes);
    const auto fold = [&](std::span<std::byte> total, Bytes next) {
      Summary left;
      Summary right;
      std::memcpy(&left, total.data(), sizeof left);
      std::memcpy(&right, next.data(), sizeof right);
      left = combine(left, right);
      std::memcpy(total.data(), &left, sizeof left);
    };
    comm_.finish_exchange(std::as_writable_bytes(std::span(&summary, 1)), fold);
    return summary;
  }

 private:
  Communicator& comm_;
};

template <class T, class Combine = std::plus<>>
T all_reduce(Communicator& comm, T value, const Combine& combine = {}) {
  if (comm.size() == 1) return value;
  return Exchange<char>(comm, [](int, std::span<const char>) {}).finish(value, combine);
}

template <class T>
T all_max(Communicator& comm, T value) {
  return all_reduce(comm, value, [](T a, T b) { return std::max(a, b); });
}

template <class T>
T all_min(Communicator& comm, T value) {
  return all_reduce(comm, value, [](T a, T b) { return std::min(a, b); });
}

inline void barrier(Communicator& comm) { all_reduce(comm, 0); }

/// Sends `get_items(peer)`, a std::span<const T>, to each rank. Returns what each rank sent here.
template <class T, class GetItems>
std::vector<std::vector<T>> all_to_all(Communicator& comm, const GetItems& get_items) {
  std::vector<std::vector<T>> received(comm.size());
  Exchange<T> exchange(comm, [&](int sender, std::span<const T> items) {
    received[sender].insert(received[sender].end(), items.begin(), items.end());
  });
  // Each rank starts at a different peer, so that they do not all fill one rank's rings first.
  for (int step = 1; step <= comm.size(); ++step) {
    const int peer = (comm.rank() + step) % comm.size();
    exchange.send(peer, get_items(peer));
  }
  exchange.finish();
  return received;
}

/// Every rank's `items`, concatenated in rank order.
template <class T>
std::vector<T> all_gather(Communicator& comm, std::span<const T> items) {
  std::vector<T> gathered;
  for (const auto& part : all_to_all<T>(comm, [&](int) { return items; })) {
    gathered.insert(gathered.end(), part.begin(), part.end());
  }
  return gathered;
}

/// Every rank's `value`, indexed by rank.
template <class T>
std::vector<T> all_gather_one(Communicator& comm, const T& value) {
  const std::vector<std::byte> bytes = comm.all_gather_small(std::as_bytes(std::span(&value, 1)));
  const std::span<const T> values = view_items<T>(bytes);
  return {values.begin(), values.end()};
}

/// The `text` of rank `root`, on every rank.
inline std::string broadcast(Communicator& comm, std::string_view text, int root = 0) {
  const std::vector<std::byte> bytes =
      comm.all_gather_small(comm.rank() == root ? std::as_bytes(std::span(text)) : Bytes());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace hubwire
