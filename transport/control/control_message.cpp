#include "transport/control/control_message.hpp"

#include <fmt/format.h>

#include <bit>
#include <random>
#include <sstream>

#include "platform/error.hpp"
#include "transport/control/mailbox.hpp"

namespace hubwire {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(ControlHeader) == 24);

constexpr std::size_t kMaxHelloBytes = 512;

std::string generate_random_hex(std::size_t length) {
  std::random_device entropy;
  std::string digits;
  while (digits.size() < length) digits += fmt::format("{:08x}", entropy());
  return digits;
}

/// Takes constant time, so that timing does not leak the token.
bool are_secrets_equal(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  int difference = 0;
  for (std::size_t index = 0; index < left.size(); ++index) {
    difference |= left[index] ^ right[index];
  }
  return difference == 0;
}

}  // namespace

JobCredentials JobCredentials::generate(std::string address, int rank_count) {
  return {std::move(address), 0, rank_count, generate_random_hex(16),
          generate_random_hex(kTokenLength)};
}

JobCredentials JobCredentials::parse(const std::string& text) {
  JobCredentials credentials;
  std::istringstream(text) >> credentials.address >> credentials.port >> credentials.rank_count >>
      credentials.job_id >> credentials.token;
  if (credentials.token.size() != kTokenLength || credentials.rank_count < 2) {
    throw RunError("this rank received no valid job credentials");
  }
  return credentials;
}

std::string JobCredentials::to_text() const {
  return fmt::format("{} {} {} {} {}\n", address, port, rank_count, job_id, token);
}

bool ControlHeader::is_valid(int rank_count, bool is_authenticated) const {
  if (magic != kMagic) return false;
  if (!is_authenticated) return kind == Kind::hello && body_bytes <= kMaxHelloBytes;
  return version == kVersion && kind > Kind::hello && kind <= Kind::done && source >= 0 &&
         source < rank_count && destination >= 0 && destination < rank_count &&
         body_bytes <= ControlMessage::kMaxBytes;
}

std::string encode_message(ControlHeader header, std::string_view body) {
  header.body_bytes = static_cast<std::uint32_t>(body.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(body);
}

std::string HelloMessage::encode(std::string_view token) const {
  return fmt::format("{}{} {}", token, release, host);
}

std::optional<HelloMessage> HelloMessage::decode(std::string_view body, std::string_view token) {
  if (!are_secrets_equal(body.substr(0, token.size()), token)) return std::nullopt;
  HelloMessage hello;
  std::istringstream(std::string(body.substr(token.size()))) >> hello.release >> hello.host;
  return hello;
}

std::string pack_strings(std::span<const std::string> strings) {
  std::string packed;
  for (const std::string& string : strings) {
    const auto length = static_cast<std::uint32_t>(string.size());
    packed.append(reinterpret_cast<const char*>(&length), sizeof length).append(string);
  }
  return packed;
}

std::vector<std::string> unpack_strings(std::string_view packed) {
  std::vector<std::string> strings;
  for (std::uint32_t length = 0; packed.size() >= sizeof length;) {
    packed.copy(reinterpret_cast<char*>(&length), sizeof length);
    strings.emplace_back(packed.substr(sizeof length, length));
    packed.remove_prefix(sizeof length + strings.back().size());
  }
  return strings;
}

}  // namespace hubwire
