#include "odeon/qos/detail/protocols/admission.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>

#include "odeon/qos/detail/protocols/frame.hpp"

namespace odeon::qos::detail {
namespace {

/// A frame's first byte. It is signed too, so no signature serves for another step.
constexpr std::byte knock_step{16};
constexpr std::byte challenge_step{17};
constexpr std::byte proof_step{18};
constexpr std::byte welcome_step{19};
constexpr std::byte link_step{20};

struct knock_frame {
  // These three come first in every version, so that a mismatch can be named.
  std::byte kind = knock_step;
  std::array<char, 5> magic{'o', 'd', 'e', 'o', 'n'};
  std::uint16_t version = 0;

  std::uint16_t has_key = 0;
  challenge own{};
  std::uint16_t heartbeat_milliseconds = 0;
};

static_assert(sizeof(job_key) == crypto_auth_BYTES);

void append_bytes(frame_bytes& frame, fabric::bytes more) {
  const std::size_t end = frame.size();
  frame.resize(end + more.size());
  if (!more.empty()) std::memcpy(&frame[end], more.data(), more.size());
}

template <class Flat>
  requires std::has_unique_object_representations_v<Flat>
void append_flat(frame_bytes& frame, const Flat& value) {
  append_bytes(frame, std::as_bytes(std::span{&value, 1}));
}

error turned_away(const std::string& why) {
  return {errc::refused, why};
}

}  // namespace

job_key admission::signature_of(fabric::bytes text) const {
  frame_bytes whole;
  append_flat(whole, clients_);
  append_flat(whole, servers_);
  append_bytes(whole, text);
  const job_key key = key_.value_or(job_key{});
  job_key signature{};
  crypto_auth(reinterpret_cast<unsigned char*>(signature.data()),
              reinterpret_cast<const unsigned char*>(whole.data()), whole.size(),
              reinterpret_cast<const unsigned char*>(key.data()));
  return signature;
}

job_key admission::link_key() const {
  return signature_of({&link_step, 1});
}

void admission::sign(frame_bytes& frame) const {
  append_flat(frame, signature_of(frame));
}

std::optional<fabric::bytes> admission::verify(fabric::bytes frame, std::byte kind) const {
  if (frame.size() <= sizeof(job_key) || frame[0] != kind) return std::nullopt;
  const fabric::bytes text = frame.first(frame.size() - sizeof(job_key));
  if (sodium_memcmp(signature_of(text).data(), &frame[text.size()], sizeof(job_key)) != 0)
    return std::nullopt;
  return text.subspan(1);
}

frame_bytes applicant::knock(std::uint16_t version) const {
  frame_bytes frame;
  const auto interval =
      static_cast<std::uint16_t>(std::min<std::int64_t>(heartbeat_.count(), 60'000));
  append_flat(frame, knock_frame{.version = version,
                                 .has_key = key_.has_value(),
                                 .own = clients_,
                                 .heartbeat_milliseconds = interval});
  return frame;
}

result<frame_bytes> applicant::prove(fabric::bytes frame, fabric::bytes address) {
  if (frame.size() != 1 + sizeof servers_ || frame[0] != challenge_step)
    return turned_away("it is no Odeon server");
  std::memcpy(servers_.data(), &frame[1], sizeof servers_);
  frame_bytes proof{proof_step};
  append_bytes(proof, address);
  sign(proof);
  return proof;
}

result<welcome> applicant::read_welcome(fabric::bytes frame) const {
  const std::optional<fabric::bytes> body = verify(frame, welcome_step);
  welcome greeting;
  if (!body || body->size() < sizeof greeting.terms)
    return turned_away("the server cannot prove that it has the key");
  std::memcpy(&greeting.terms, body->data(), sizeof greeting.terms);
  append_bytes(greeting.address, body->subspan(sizeof greeting.terms));
  return greeting;
}

result<frame_bytes> responder::answer_knock(fabric::bytes frame) {
  knock_frame knock;
  if (frame.size() < offsetof(knock_frame, has_key) ||
      std::memcmp(frame.data(), &knock, offsetof(knock_frame, version)) != 0)
    return turned_away("it is no Odeon client");
  std::memcpy(&knock, frame.data(), std::min(frame.size(), sizeof knock));
  if (knock.version != protocol_version)
    return turned_away(fmt::format("the client speaks protocol version {}, and the server {}",
                                   knock.version, protocol_version));
  if (frame.size() != sizeof knock) return turned_away("it is no Odeon client");
  if (key_ && knock.has_key == 0)
    return turned_away("the server needs its key, and the client has no key_file");
  if (!key_ && knock.has_key != 0)
    return turned_away("the client has a key, and the server has no key_file");
  clients_ = knock.own;
  heartbeat_ = std::chrono::milliseconds{knock.heartbeat_milliseconds};
  frame_bytes answer{challenge_step};
  append_flat(answer, servers_);
  return answer;
}

result<fabric::bytes> responder::read_proof(fabric::bytes frame) const {
  const std::optional<fabric::bytes> address = verify(frame, proof_step);
  if (!address) return turned_away("the client's key is not the server's");
  return *address;
}

frame_bytes responder::write_welcome(const welcome& greeting) const {
  frame_bytes frame{welcome_step};
  append_flat(frame, greeting.terms);
  append_bytes(frame, greeting.address);
  sign(frame);
  return frame;
}

frame_bytes write_farewell(const error& reason) {
  constexpr std::size_t longest_text = 200;
  frame_bytes frame{static_cast<std::byte>(frame_kind::refusal),
                    static_cast<std::byte>(reason.code())};
  append_bytes(frame,
               std::as_bytes(std::span{std::string_view{reason.what()}.substr(0, longest_text)}));
  return frame;
}

std::optional<error> read_farewell(fabric::bytes frame) {
  if (frame.size() < 2 || frame[0] != static_cast<std::byte>(frame_kind::refusal))
    return std::nullopt;
  const auto code = static_cast<errc>(frame[1]);
  const bool is_known = code >= errc::invalid_argument && code <= errc::already_exists;
  return error{is_known ? code : errc::refused, read_refusal(frame.subspan(1))};
}

std::string key_to_text(const job_key& key) {
  std::array<char, (2 * sizeof key) + 1> digits{};
  return sodium_bin2hex(digits.data(), digits.size(),
                        reinterpret_cast<const unsigned char*>(key.data()), key.size());
}

std::optional<job_key> key_from_text(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  job_key key{};
  std::size_t size = 0;
  if (sodium_hex2bin(reinterpret_cast<unsigned char*>(key.data()), key.size(), text.data(),
                     text.size(), " \t\r\n", &size, nullptr) != 0 ||
      size != key.size())
    return std::nullopt;
  return key;
}

}  // namespace odeon::qos::detail
