// The input is what arrives on a control connection, and also job credentials.

#include <cstdint>
#include <cstring>

#include "harness.hpp"
#include "transport/control/control_message.hpp"

namespace hubwire {
namespace {

void check_message(std::string_view bytes) {
  constexpr int kRankCount = 4;
  const std::string token(JobCredentials::kTokenLength, 't');
  ControlHeader header;
  if (bytes.size() < sizeof header) return;
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::string_view body = bytes.substr(sizeof header, header.body_bytes);
  if (header.is_valid(kRankCount, /*is_authenticated=*/false))
    require_invariant(header.kind == ControlHeader::Kind::hello);
  if (header.is_valid(kRankCount, /*is_authenticated=*/true)) {
    require_invariant(header.source >= 0 && header.source < kRankCount && header.destination >= 0 &&
                      header.destination < kRankCount);
  }
  if (HelloMessage::decode(body, token)) require_invariant(body.starts_with(token));
  // The fuzzer would not find the token by itself.
  if (const std::optional<HelloMessage> hello =
          HelloMessage::decode(token + std::string(body), token)) {
    require_invariant(HelloMessage::decode(hello->encode(token), token)->host == hello->host);
  }
}

void check_credentials(const std::string& text) {
  JobCredentials credentials;
  try {
    credentials = JobCredentials::parse(text);
  } catch (const RunError&) {
    return;
  }
  require_invariant(JobCredentials::parse(credentials.to_text()).to_text() ==
                    credentials.to_text());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  check_message(input);
  check_credentials(input);
  return 0;
}

}  // namespace hubwire
