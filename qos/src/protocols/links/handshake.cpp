#include "odeon/qos/detail/protocols/handshake.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "odeon/qos/detail/protocols/frame.hpp"

namespace odeon::qos {
namespace {

/// The start of a hello in every version, so that a mismatch can be named.
struct preamble {
  frame_kind kind = frame_kind::hello;
  std::array<char, 5> magic{'o', 'd', 'e', 'o', 'n'};
  std::uint16_t version = 0;
};

struct hello_frame {
  preamble start;
  hello greeting;
  std::array<unsigned char, crypto_auth_BYTES> signature{};
};
static_assert(std::has_unique_object_representations_v<hello_frame>, "padding would be signed");
static_assert(sizeof(job_key) == crypto_auth_KEYBYTES);

constexpr std::size_t signed_size = offsetof(hello_frame, signature);
constexpr std::size_t longest_reason = 200;

const unsigned char* raw(const void* object) {
  return static_cast<const unsigned char*>(object);
}

}  // namespace

void fill_random(std::span<std::byte> out) {
  detail::check(sodium_init() >= 0, "libsodium starts");
  randombytes_buf(out.data(), out.size());
}

std::vector<std::byte> write_hello(const hello& greeting, const job_key& key,
                                   std::uint16_t version) {
  hello_frame frame{.start = {.version = version}, .greeting = greeting};
  crypto_auth(frame.signature.data(), raw(&frame), signed_size, raw(key.data()));
  const fabric::bytes written = std::as_bytes(std::span{&frame, 1});
  return {written.begin(), written.end()};
}

result<hello> read_hello(fabric::bytes frame, const job_key& key, const peer& self) {
  hello_frame read;
  const preamble expected;
  if (frame.size() < sizeof(preamble) ||
      std::memcmp(frame.data(), &expected, offsetof(preamble, version)) != 0)
    return error{errc::refused, "the first frame is not a hello"};
  std::memcpy(&read, frame.data(), std::min(frame.size(), sizeof read));
  if (read.start.version != protocol_version)
    return error{errc::refused,
                 fmt::format("the hello is of protocol version {}, and its receiver speaks {}",
                             read.start.version, protocol_version)};
  if (frame.size() != sizeof read ||
      crypto_auth_verify(read.signature.data(), raw(&read), signed_size, raw(key.data())) != 0)
    return error{errc::refused, "the hello is not signed with the job's key"};
  if (read.greeting.to != self.id || read.greeting.to_incarnation != self.incarnation)
    return error{errc::refused, "the hello is for another peer or incarnation"};
  return read.greeting;
}

std::vector<std::byte> write_refusal(const error& reason) {
  const std::string text = static_cast<char>(frame_kind::refusal) + std::string{reason.what()};
  const fabric::bytes written = std::as_bytes(std::span{text});
  return {written.begin(), written.end()};
}

std::string read_refusal(fabric::bytes frame) {
  std::string reason;
  for (std::size_t at = 1; at < std::min(frame.size(), longest_reason); ++at) {
    const auto letter = static_cast<char>(frame[at]);
    reason += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return reason;
}

}  // namespace odeon::qos
