#include "services/name_table.hpp"

#include <fmt/format.h>

#include "life/rank.hpp"

namespace odeon::detail {
namespace {

struct hear_of_name {
  void operator()(runtime& rt, const std::string& name, name_table::version stamp,
                  caf::strong_actor_ptr actor) const {
    rank::of(rt).services().names().hear(name, stamp, std::move(actor));
  }
};

}  // namespace

void name_table::check_name(std::string_view name) {
  constexpr std::size_t longest = 255;
  if (name.empty() || name.size() > longest)
    throw error{errc::invalid_argument,
                fmt::format("a published name has 1 to {} bytes, not {}", longest, name.size())};
}

void name_table::set(node& host, std::string_view name, const caf::strong_actor_ptr& actor) {
  check_name(name);
  const std::string owned{name};
  std::unique_lock guard{lock_};
  const version stamp{++latest_, host.rank()};
  guard.unlock();
  hear(owned, stamp, actor);
  for (int other = 0; other < host.net().settings().size; ++other) {
    if (other == host.rank()) continue;
    ++unconfirmed_;
    // It fails only for a rank that is lost, or at the end of the job.
    rpc_start<hear_of_name>{host, {other, place::scheduler}, {"publish", true}}(
        calling<void>([this](const result<>&) { --unconfirmed_; }), false, owned, stamp, actor);
  }
}

void name_table::hear(const std::string& name, version stamp, caf::strong_actor_ptr actor) {
  const std::lock_guard guard{lock_};
  if (closed_) return;
  latest_ = std::max(latest_, stamp.first);
  entry& known = entries_[name];
  if (stamp < known.stamp) return;
  known.stamp = stamp;
  known.actor.swap(actor);
}

caf::strong_actor_ptr name_table::find(std::string_view name) const {
  check_name(name);
  const std::lock_guard guard{lock_};
  const auto found = entries_.find(name);
  if (found == entries_.end() || !found->second.actor)
    throw error{errc::not_found, fmt::format("no actor is published as {:?}", name)};
  return found->second.actor;
}

std::map<std::string, caf::strong_actor_ptr> name_table::list() const {
  std::map<std::string, caf::strong_actor_ptr> all;
  const std::lock_guard guard{lock_};
  for (const auto& [name, each] : entries_)
    if (each.actor) all.emplace(name, each.actor);
  return all;
}

void name_table::add_tag(std::uint64_t label) {
  const std::lock_guard guard{lock_};
  tags_.insert(label);
}

bool name_table::has_tag(std::uint64_t label) const {
  const std::lock_guard guard{lock_};
  return tags_.contains(label);
}

void name_table::close() {
  decltype(entries_) released;
  const std::lock_guard guard{lock_};
  closed_ = true;
  released.swap(entries_);
}

}  // namespace odeon::detail
