// What a rank and its launcher read: knocks at the launcher socket, messages on the connection, and
// the parts of a meeting.

#include <sys/socket.h>

#include "fuzz/target.hpp"
#include "launch/meeting.hpp"
#include "odeon/runtime/detail/launch/launch_protocol.hpp"
#include "support/raw_knock.hpp"

namespace odeon::fuzz {
namespace {

namespace launch = detail::launch;
using detail::check;
using detail::unique_fd;

enum class action : std::uint8_t {
  stream,   ///< Any bytes arrive on the connection.
  message,  ///< Any message does, from the real encoder.
  knock,    ///< Any bytes arrive at the launcher socket, with up to three descriptors.
  part,     ///< Any bytes are the other rank's part of a round.
  count
};

std::string_view as_text(const blob& raw) {
  return {reinterpret_cast<const char*>(raw.data()), raw.size()};
}

/// Rank 0 of two. With no part for the other rank, that says what this one does.
class scripted_line final : public detail::bootstrap {
 public:
  [[nodiscard]] int rank() const noexcept override { return 0; }
  [[nodiscard]] int size() const noexcept override { return 2; }
  void finish() noexcept override { detail::panic("a meeting does not finish the job"); }
  [[noreturn]] void abort(int /*status*/, std::string_view /*reason*/) noexcept override {
    detail::panic("a meeting does not end the job");
  }

  result<std::vector<blob>> allgather(bytes part) override {
    mine = join(part);
    return std::vector{mine, theirs.value_or(mine)};
  }

  blob mine;
  std::optional<blob> theirs;
};

bool hear_part(std::size_t count, const blob& part) {
  scripted_line line;
  line.theirs = part;
  detail::meeting round{line, detail::meeting::failing::together};
  detail::meeting::fields heard;
  try {
    heard = round.share(count, [&] { return detail::meeting::fields(count); }).at(1);
  } catch (const error& failure) {
    check(!to_string(failure.code()).empty(), "a failure has a name");
    return false;
  }
  check(heard.size() == count, "a part has the fields of its round");
  line.theirs.reset();
  check(round.share(count, [&] { return heard; }).at(1) == heard, "fields survive a round");
  return true;
}

class launcher_under_test {
 public:
  bool act(step& next) {
    switch (next.choose<action>()) {
      case action::stream: {
        const blob raw = next.rest();
        check(::send(rank_.fd(), raw.data(), raw.size(), MSG_DONTWAIT) == std::ssize(raw),
              "the socket has room for a step");
        is_in_step_ = false;
        unread_ += raw.size();
        return read_messages().has_value();
      }
      case action::message:
        return send_message(next);
      case action::knock: {
        const std::size_t copies = next.take<std::uint8_t>() % 4U;
        return knock(next.rest(), copies);
      }
      default: {
        const std::size_t count = next.take<std::uint8_t>() % 4U;
        return hear_part(count, next.rest());
      }
    }
  }

  void hang_up() {
    rank_ = launch::connection{unique_fd{}};
    check(!launcher_.receive() && !launcher_.next(), "a hang-up shows, and completes no message");
  }

 private:
  /// Gives the last one.
  std::optional<launch::message> read_messages() {
    check(launcher_.receive(), "no bytes close a connection");
    std::optional<launch::message> last;
    while (std::optional<launch::message> whole = launcher_.next()) {
      check(header_size + whole->body.size() <= unread_, "a message is made of bytes that came");
      check(whole->sent >= time_point{} && whole->sent <= real_clock{}.now(),
            "a message was sent in the past");
      unread_ -= header_size + whole->body.size();
      last = std::move(whole);
    }
    return last;
  }

  bool send_message(step& next) {
    const auto what = next.take<launch::kind>();
    const auto number = next.take<int>();
    const blob body = next.rest();
    rank_.queue(what, number, as_text(body));
    rank_.flush();
    unread_ += header_size + body.size();
    const std::optional<launch::message> read = read_messages();
    const bool is_same =
        read && read->what == what && read->number == number && read->body == as_text(body);
    check(is_same || !is_in_step_, "a message arrives as it was sent");
    return is_same;
  }

  bool knock(const blob& contents, std::size_t copies) {
    const test::raw_knock sent{launcher_socket_.second.get(), contents, copies};
    std::optional<std::uint32_t> version;
    if (const auto external_peer = launch::answer(launcher_socket_.first.get()))
      version = external_peer->version;
    check(!version || as_text(contents).starts_with(as_text(join(*version))),
          "a visitor has the version that it sent");
    check(sent.is_closed(), "a knock leaves no descriptor open");
    return version == launch::version;
  }

  /// It is the same in every version.
  static constexpr std::size_t header_size = 24;

  std::pair<unique_fd, unique_fd> launcher_socket_ = launch::make_launcher_socket().value();
  launch::connection rank_ = launch::knock(launcher_socket_.second.get()).value();
  launch::connection launcher_ = launch::answer(launcher_socket_.first.get()).value().line;
  std::size_t unread_ = 0;
  /// Whether all that was sent came from the encoder.
  bool is_in_step_ = true;
};

blob encoded_message(launch::kind what, int number, std::string_view body) {
  const auto [theirs, ours] = launch::make_launcher_socket().value();
  launch::connection from = launch::knock(ours.get()).value();
  const launch::connection to = launch::answer(theirs.get()).value().line;
  from.queue(what, number, body);
  from.flush();
  blob raw(256);
  raw.resize(static_cast<std::size_t>(::recv(to.fd(), raw.data(), raw.size(), MSG_DONTWAIT)));
  // The time of sending would make each run's seeds differ.
  std::ranges::fill(std::span{raw}.subspan(8, sizeof(duration)), std::byte{});
  return raw;
}

blob encoded_part(const detail::meeting::fields& said) {
  scripted_line line;
  detail::meeting{line, detail::meeting::failing::at_once}.share(said.size(), [&] { return said; });
  return line.mine;
}

}  // namespace

bool play(std::span<step> steps) {
  launcher_under_test launcher;
  bool honest = true;
  for (step& next : steps) honest &= launcher.act(next);
  launcher.hang_up();
  return honest;
}

std::vector<script> seeds() {
  return {
      script{}
          .add(action::knock, std::uint8_t{1}, launch::version)
          .add(action::message, launch::kind::part, 0, encoded_part({"a"}))
          .add(action::stream, encoded_message(launch::kind::abort, 3, "a reason"),
               encoded_message(launch::kind::finish, 0, {})),
      script{}
          .add(action::part, std::uint8_t{3}, encoded_part({"host", "", "12:an address"}))
          .add(action::part, std::uint8_t{0}, encoded_part({})),
  };
}

}  // namespace odeon::fuzz
