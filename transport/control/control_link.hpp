#pragma once

#include <fcntl.h>

#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "transport/control/control_message.hpp"

namespace hubwire {

/// One control connection, which splits its stream into validated messages. Only the control thread
/// uses it.
class ControlLink : public std::enable_shared_from_this<ControlLink> {
 public:
  struct Handlers {
    std::function<void(ControlLink&, const ControlHeader&, std::string body)> on_message;
    /// The peer closed the connection or violated the protocol.
    std::function<void(ControlLink&, std::string_view cause)> on_disconnect;
  };

  ControlLink(asio::ip::tcp::socket socket, int rank_count, const Handlers& handlers)
      : socket_(std::move(socket)), rank_count_(rank_count), handlers_(handlers) {
    // A child process that inherited the socket would keep it open after this process exits.
    fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
    asio::error_code ignored;
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  }

  /// The peer's rank, once it has authenticated.
  std::optional<int> peer;
  /// Heartbeat periods since the peer last sent anything.
  int missed_heartbeat_count = 0;

  bool is_open() const { return socket_.is_open(); }
  void close() {
    asio::error_code ignored;
    socket_.close(ignored);
  }

  void read_header() {
    asio::async_read(socket_, asio::buffer(&header_, sizeof header_),
                     make_continuation(&ControlLink::read_body));
  }

  void send(std::string message) {
    send_queue_.push_back(std::move(message));
    if (send_queue_.size() == 1) write_next();
  }

 private:
  using Completion = std::function<void(asio::error_code, std::size_t)>;

  Completion make_continuation(void (ControlLink::*step)()) {
    return [self = shared_from_this(), step](asio::error_code error, std::size_t) {
      if (!self->is_open()) return;
      if (error) return self->disconnect("its connection closed");
      (*self.*step)();
    };
  }

  void disconnect(std::string_view cause) {
    close();
    handlers_.on_disconnect(*this, cause);
  }

  void read_body() {
    if (!header_.is_valid(rank_count_, peer.has_value())) {
      return disconnect("it sent a malformed message");
    }
    body_.resize(header_.body_bytes);
    // A long message on a slow link delays the heartbeats behind it, so each read counts as one.
    const auto transfer_all = [this](asio::error_code error, std::size_t bytes) {
      if (peer) missed_heartbeat_count = 0;
      return asio::transfer_all()(error, bytes);
    };
    asio::async_read(socket_, asio::buffer(body_), transfer_all,
                     make_continuation(&ControlLink::deliver_message));
  }

  void deliver_message() {
    handlers_.on_message(*this, header_, std::exchange(body_, {}));
    if (is_open()) read_header();
  }

  // The reader reports a failed write, after it has delivered the peer's last messages.
  void write_next() {
    asio::async_write(socket_, asio::buffer(send_queue_.front()),
                      Completion([self = shared_from_this()](asio::error_code error, std::size_t) {
                        self->send_queue_.pop_front();
                        if (error) self->send_queue_.clear();
                        if (!self->send_queue_.empty()) self->write_next();
                      }));
  }

  asio::ip::tcp::socket socket_;
  int rank_count_;
  const Handlers& handlers_;
  ControlHeader header_;
  std::string body_;
  std::deque<std::string> send_queue_;
};

}  // namespace hubwire
