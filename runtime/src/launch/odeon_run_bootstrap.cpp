#include <fcntl.h>
#include <poll.h>

#include <csignal>
#include <cstdlib>
#include <mutex>

#include "launch/launchers.hpp"
#include "launch/setting_values.hpp"
#include "odeon/runtime/detail/launch/launch_protocol.hpp"
#include "odeon/runtime/detail/launch/standard_output.hpp"

namespace odeon::detail {
namespace {

using launch::kind;

void wait_for(int fd, short event) {
  pollfd watched{fd, event, 0};
  ::poll(&watched, 1, -1);
}

/// The launcher never writes to a launcher socket, so its only event is that the launcher has gone.
/// The kernel then sends SIGKILL: it takes no thread, and works however the rank was wrapped.
result<> die_with_launcher(int launcher_socket) {
  if (::fcntl(launcher_socket, F_SETOWN, ::getpid()) != 0 ||
      ::fcntl(launcher_socket, F_SETSIG, SIGKILL) != 0 ||
      ::fcntl(launcher_socket, F_SETFL, O_ASYNC) != 0)
    return system_failure("cannot watch odeon run");
  return {};
}

class odeon_run_rank final : public bootstrap {
 public:
  explicit odeon_run_rank(launch::connection line) : line_{std::move(line)} {}

  result<> join() {
    const result<launch::message> welcome = expect(kind::welcome);
    if (!welcome) return welcome.error();
    rank_ = welcome->number;
    return parse_value(welcome->body, size_);
  }

  [[nodiscard]] int rank() const noexcept override { return rank_; }
  [[nodiscard]] int size() const noexcept override { return size_; }
  [[nodiscard]] bool has_launcher() const noexcept override { return true; }

  result<part_list> allgather(fabric::bytes mine) override {
    send(kind::part, 0, {reinterpret_cast<const char*>(mine.data()), mine.size()});
    part_list parts;
    for (int giver = 0; giver < size_; ++giver) {
      const result<launch::message> part = expect(kind::part);
      if (!part) return part.error();
      const auto body = std::as_bytes(std::span{part->body});
      parts.emplace_back(body.begin(), body.end());
    }
    return parts;
  }

  void allow_death() noexcept override { send(kind::may_die, 0, {}); }

  void write_off(const std::vector<int>& lost) noexcept override {
    // It is the smaller part of a split job that has to go.
    if (2 * std::ssize(lost) > size_) return;
    for (const int rank : lost) send(kind::write_off, rank, {});
  }

  int offer_drain(duration limit) noexcept override {
    send(kind::drains,
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(limit).count()), {});
    return line_.fd();
  }

  void finish() noexcept override { send(kind::finish, 0, {}); }

  [[noreturn]] void abort(int status, std::string_view reason) noexcept override {
    end_job(kind::abort, failure_status(status), reason);
  }

  void give_up_waiting(std::string_view reason) noexcept override {
    end_job(kind::overdue, 1, reason);
  }

 private:
  /// The launcher prints the reason, if it is the job's first.
  [[noreturn]] void end_job(kind how, int status, std::string_view reason) noexcept {
    const std::scoped_lock only_one{aborting_};
    send(how, status, reason);
    flush_output();
    std::_Exit(status);
  }

  void send(kind what, int number, std::string_view body) {
    const std::scoped_lock whole{sending_};
    line_.queue(what, number, body);
    for (line_.flush(); !line_.is_flushed(); line_.flush()) wait_for(line_.fd(), POLLOUT);
  }

  result<launch::message> expect(kind wanted) {
    for (bool open = true;; open = line_.receive()) {
      while (std::optional<launch::message> next = line_.next()) {
        if (next->what == wanted) return std::move(*next);
        if (next->what != kind::stop) return error{errc::refused, next->body};
      }
      if (!open) return error{errc::peer_lost, "odeon run has closed its connection"};
      wait_for(line_.fd(), POLLIN);
    }
  }

  launch::connection line_;
  int rank_ = 0;
  int size_ = 1;
  std::mutex sending_;
  std::mutex aborting_;
};

}  // namespace

result<std::unique_ptr<bootstrap>> join_odeon_run(int launcher_socket) {
  result<launch::connection> line = launch::knock(launcher_socket);
  if (!line) return line.error();
  auto rank = std::make_unique<odeon_run_rank>(std::move(*line));
  if (auto joined = rank->join(); !joined) return joined.error();
  if (auto watching = die_with_launcher(launcher_socket); !watching) return watching.error();
  // The kernel says nothing of a launcher that went before it was asked to watch.
  if (pollfd watched{launcher_socket, 0, 0}; ::poll(&watched, 1, 0) > 0)
    return error{errc::peer_lost, "odeon run has gone"};
  return std::unique_ptr<bootstrap>{std::move(rank)};
}

}  // namespace odeon::detail
