#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hubwire {

/// What a rank needs in order to join a job. It is a secret, and never goes on a command line.
struct JobCredentials {
  static constexpr std::size_t kTokenLength = 32;

  /// Rank 0's IP address and port.
  std::string address;
  int port = 0;
  int rank_count = 0;
  /// Public: it is part of the names of the job's files in /dev/shm.
  std::string job_id;
  std::string token;

  /// Credentials for a new job, with a random id and token, and no port yet.
  static JobCredentials generate(std::string address, int rank_count);
  /// Throws RunError unless `text` came from to_text().
  static JobCredentials parse(const std::string& text);
  std::string to_text() const;
};

/// Precedes each message body on a control connection. Numbers are little-endian.
struct ControlHeader {
  static constexpr std::uint32_t kMagic = 0x57425548;  // "HUBW"
  /// Covers the data plane too. The layout of a hello never changes, so that any two versions can
  /// detect that they differ.
  static constexpr std::uint16_t kVersion = 2;

  enum class Kind : std::uint16_t {
    /// The body is a HelloMessage.
    hello,
    /// `argument` is the mailbox channel.
    application,
    /// `argument` is the peer that the sender's stalled data plane waits for, or negative.
    heartbeat,
    /// `argument` is the exit status, and the body the error message.
    abort,
    /// `argument` identifies the recoverable section to cancel on every rank.
    cancel,
    /// From a worker: it has finished. From the master: all ranks have.
    done,
  };

  std::uint32_t magic = kMagic;
  std::uint16_t version = kVersion;
  Kind kind = Kind::heartbeat;
  std::int32_t source = 0;
  std::int32_t destination = 0;
  std::int32_t argument = 0;
  std::uint32_t body_bytes = 0;

  /// An unauthenticated peer may send only a hello.
  bool is_valid(int rank_count, bool is_authenticated) const;
};

/// `header`, with the size of `body` filled in, followed by `body`.
std::string encode_message(ControlHeader header, std::string_view body = {});

/// A worker's first message.
struct HelloMessage {
  std::string release;
  std::string host;

  std::string encode(std::string_view token) const;
  /// Returns nothing unless `body` starts with `token`.
  static std::optional<HelloMessage> decode(std::string_view body, std::string_view token);
};

/// Concatenates `strings`, each preceded by its length.
std::string pack_strings(std::span<const std::string> strings);
std::vector<std::string> unpack_strings(std::string_view packed);

}  // namespace hubwire
