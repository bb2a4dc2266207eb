#include "roster.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <algorithm>

#include "signals.hpp"

namespace odeon::command {

namespace launch = detail::launch;
using launch::kind;

roster::roster(int size, exit_cause& outcome)
    : members_(static_cast<std::size_t>(size)), outcome_{outcome} {}

void roster::set_launcher_socket(int rank, detail::unique_fd launcher_socket) {
  at(rank).launcher_socket = std::move(launcher_socket);
}

std::array<pollfd, 2> roster::interests(int rank) const {
  const member& one = members_[static_cast<std::size_t>(rank)];
  std::array<pollfd, 2> wanted{pollfd{one.launcher_socket.get(), POLLIN, 0}, pollfd{-1, POLLIN, 0}};
  if (one.line) wanted[1].fd = one.line->fd();
  if (one.line && !one.line->is_flushed()) wanted[1].events |= POLLOUT;
  return wanted;
}

void roster::serve(int rank) {
  member& one = at(rank);
  // Asked first, so that a knock from before the hang-up is still answered.
  pollfd launcher_socket{one.launcher_socket.get(), 0, 0};
  const bool hung_up = ::poll(&launcher_socket, 1, 0) > 0;
  while (std::optional<launch::join_request> request = launch::answer(one.launcher_socket.get())) {
    listen(rank);
    admit(rank, std::move(*request));
  }
  listen(rank);
  if (hung_up) one.launcher_socket = {};
}

void roster::admit(int rank, launch::join_request request) {
  member& one = at(rank);
  std::string refusal;
  if (request.version != launch::version)
    refusal = "this program and odeon run are from different versions of Odeon";
  else if (one.now != stage::outside && one.now != stage::finished)
    refusal = fmt::format("another program has joined the job as rank {}; unset {} to run alone",
                          rank, launch::socket_variable);
  if (!refusal.empty()) {
    request.line.queue(kind::refusal, 0, refusal);
    request.line.flush();
    return;
  }
  one.now = stage::joined;
  one.drain_limit.reset();
  one.line = std::move(request.line);
  one.line->queue(kind::welcome, rank, std::to_string(members_.size()));
}

void roster::listen(int rank) {
  member& one = at(rank);
  if (!one.line) return;
  const bool open = one.line->receive();
  while (std::optional<launch::message> news = one.line->next()) handle(rank, std::move(*news));
  one.line->flush();
  if (open) return;
  one.line.reset();
  if (one.now != stage::joined) return;
  one.now = stage::vanished;
  report_leaving(rank, 1, "its program ended before the job did", false);
}

void roster::handle(int rank, launch::message news) {
  member& one = at(rank);
  if (news.what == kind::abort || news.what == kind::overdue) {
    if (news.what == kind::overdue && one.part) news.body += describe_latecomers();
    one.now = stage::aborted;
    outcome_.add({.what = exit_cause::kind::aborted,
                  .rank = rank,
                  .status = news.number,
                  .text = std::move(news.body),
                  .when = news.sent,
                  .outlives_deaths = one.may_die});
  } else if (news.what == kind::finish && one.now == stage::joined) {
    one.now = stage::finished;
    ++one.programs_finished;
    one.may_die = one.is_written_off = false;
  } else if (news.what == kind::may_die) {
    one.may_die = true;
  } else if (news.what == kind::write_off && news.number >= 0 &&
             news.number < std::ssize(members_)) {
    // The halves of an even split write each other off, and one must be left to give the status.
    if (!one.is_written_off) at(news.number).is_written_off = at(news.number).may_die;
  } else if (news.what == kind::drains) {
    one.drain_limit = std::chrono::milliseconds{news.number};
    if (is_stopping_) one.line->queue(kind::stop);
  } else if (news.what == kind::part) {
    one.part = std::move(news.body);
    complete_allgather();
  }
  refuse_hopeless_allgather();
}

std::string roster::describe_latecomers() const {
  constexpr std::size_t most_named = 8;
  std::vector<std::size_t> late;
  for (std::size_t rank = 0; rank < members_.size(); ++rank)
    if (!members_[rank].part) late.push_back(rank);
  if (late.empty()) return {};
  const std::size_t unnamed = late.size() - std::min(late.size(), most_named);
  late.resize(late.size() - unnamed);
  return fmt::format("; it waits for rank{} {}{}", late.size() == 1 ? "" : "s",
                     fmt::join(late, ", "),
                     unnamed == 0 ? "" : fmt::format(" and {} more", unnamed));
}

void roster::complete_allgather() {
  if (!std::ranges::all_of(members_, [](const member& one) { return one.part && one.line; }))
    return;
  for (member& receiver : members_) {
    for (const member& giver : members_) receiver.line->queue(kind::part, 0, *giver.part);
    receiver.line->flush();
  }
  for (member& one : members_) one.part.reset();
}

void roster::refuse_hopeless_allgather() {
  for (member& waiter : members_) {
    if (!waiter.part || !waiter.line) continue;
    const auto absent = std::ranges::find_if(members_, [&waiter](const member& other) {
      return other.programs_finished > waiter.programs_finished ||
             (other.may_die && other.now == stage::vanished) ||
             (other.exited && (other.now == stage::outside || other.now == stage::finished));
    });
    if (absent == members_.end()) continue;

    const auto rank = static_cast<int>(absent - members_.begin());
    const char* how = absent->programs_finished > waiter.programs_finished
                          ? "finished while other ranks waited for it"
                      : absent->may_die ? "died in an earlier program"
                                        : "exited without joining the job";
    waiter.part.reset();
    waiter.line->queue(kind::refusal, 0, fmt::format("rank {} {}", rank, how));
    waiter.line->flush();
    absent->may_die = false;
    if (!outcome_.cause()) report_leaving(rank, std::max(status_, 1), how, false);
  }
}

void roster::exited(int rank, int wait_status) {
  serve(rank);
  member& one = at(rank);
  one.exited = true;
  const int status = shell_status(wait_status);
  if (one.now == stage::aborted) return;

  if (WIFSIGNALED(wait_status))
    report_leaving(rank, status, "killed by " + signal_name(WTERMSIG(wait_status)), true);
  else if (one.now == stage::joined || one.now == stage::vanished)
    report_leaving(rank, std::max(status, 1),
                   fmt::format("exited with status {} before the job had ended", status), true);
  else if (one.now == stage::outside && status != 0)
    report_leaving(rank, status, fmt::format("exited with status {}", status), true);
  else {
    if (status_ == 0) status_ = status;
    refuse_hopeless_allgather();
  }
}

void roster::report_leaving(int rank, int status, std::string_view how, bool certain) {
  exit_cause::failure left{exit_cause::kind::left, rank,   status, std::string{how},
                           real_clock{}.now(),     certain};
  if (!at(rank).may_die) return outcome_.add(std::move(left));
  if (certain) deaths_.push_back(std::move(left));
}

bool roster::is_written_off(int rank) const {
  return members_[static_cast<std::size_t>(rank)].is_written_off;
}

std::optional<duration> roster::drain_limit() const {
  return std::ranges::max_element(members_, {}, &member::drain_limit)->drain_limit;
}

void roster::ask_to_stop() {
  is_stopping_ = true;
  for (member& one : members_) {
    if (!one.drain_limit || !one.line) continue;
    one.line->queue(kind::stop);
    one.line->flush();
  }
}

bool roster::anyone_finished() const {
  return std::ranges::any_of(members_,
                             [](const member& one) { return one.programs_finished != 0; });
}

}  // namespace odeon::command
