#include "chronicle.hpp"

#include <fmt/format.h>

#include <array>

namespace odeon::scenario {
namespace {

constexpr std::array kind_names{"message", "resend", "ack", "ping"};
constexpr std::array count_names{"messages", "resends", "acks", "pings"};
constexpr std::array fault_names{"blocked", "dropped", "duplicated", "reordered", "corrupted"};

std::array<bool, fault_names.size()> faults_of(const testing::passage& it) {
  return {it.is_blocked, it.is_dropped, it.is_duplicated, it.is_reordered, it.is_corrupted};
}

const char* kind_of(const testing::passage& it) {
  return kind_names.at(static_cast<std::size_t>(it.kind));
}

std::string describe_faults(const testing::passage& it) {
  std::string text;
  for (std::size_t at = 0; const bool has_struck : faults_of(it)) {
    if (has_struck) text += fmt::format(", {}", fault_names.at(at));
    ++at;
  }
  return text;
}

}  // namespace

void chronicle::keep(event next) {
  ++all_events_;
  events_.push_back(std::move(next));
  if (events_.size() > options_.events_kept) events_.pop_front();
}

void chronicle::add(event next) {
  digest_ = std::hash<std::string>{}(
      fmt::format("{} {} {} {} {}", digest_, next.time, next.job, next.rank, next.text));
  keep(std::move(next));
}

void chronicle::add(int job, const testing::passage& next) {
  ++counts_[{job, count_names.at(static_cast<std::size_t>(next.kind))}];
  messages_ += next.kind == testing::traffic::message ? 1 : 0;
  // There are too many of these to count among the faults, or to show.
  if (next.kind == testing::traffic::ping) return;
  for (std::size_t at = 0; const bool has_struck : faults_of(next))
    counts_[{job, fault_names.at(at++)}] += has_struck ? 1 : 0;
  keep({(next.at - epoch_).count(), job, next.from, next.to, kind_of(next),
        fmt::format("{} {}, {} B{}", kind_of(next), next.number, next.size, describe_faults(next)),
        next.is_blocked || next.is_dropped || next.is_corrupted});
}

bool chronicle::allow(std::string name, std::string text) {
  if (options_.only && !options_.only->contains(name)) return false;
  faults_.push_back({std::move(name), std::move(text)});
  return true;
}

bool chronicle::allow(int job, const testing::passage& struck) {
  return allow(
      fmt::format("{}:{}-{}:{}{}", job, struck.from, struck.to, kind_of(struck), struck.number),
      fmt::format("{} {} from rank {} to rank {}{}", kind_of(struck), struck.number, struck.from,
                  struck.to, describe_faults(struck)));
}

bool chronicle::allow_verb(const std::string& text) {
  return allow(fmt::format("verb{}", ++verbs_), text);
}

value chronicle::counts(int job) const {
  value all;
  const auto add = [&](const char* name) {
    const auto found = counts_.find({job, name});
    all[name] = found != counts_.end() ? found->second : 0;
  };
  std::ranges::for_each(count_names, add);
  std::ranges::for_each(fault_names, add);
  return all;
}

void chronicle::fill_in(outcome& ended, std::optional<std::uint64_t> digest) const {
  if (digest) ended.digest = fmt::format("{:016x}", *digest ^ digest_);
  ended.events.assign(events_.begin(), events_.end());
  ended.all_events = all_events_;
  if (ended.end == verdict::failed || options_.only) ended.faults = faults_;
}

}  // namespace odeon::scenario
