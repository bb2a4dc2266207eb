// The front is the actor that clients see. It checks a batch, splits it by shard, and joins the
// answers. If a rank is lost meanwhile it fails the batch, which the client then sends again.

#include "store.hpp"

#include <algorithm>

#include "keeper.hpp"
#include "messages.hpp"
#include "table.hpp"

namespace kv {
namespace {

using keepers = std::shared_ptr<const std::vector<caf::actor>>;
using routes = std::shared_ptr<const directory>;

void check(std::string_view operations) {
  for (std::size_t count = 0; !operations.empty(); ++count) {
    const record next = take_record(operations);
    check_sizes(next.key.size(), next.value.size());
    if (next.what != code::put && next.what != code::get && next.what != code::del)
      throw odeon::error{odeon::errc::malformed, "an operation is not put, get or del"};
    if (count == most_operations)
      throw odeon::error{
          odeon::errc::too_large,
          "a batch has more than " + std::to_string(most_operations) + " operations"};
  }
}

odeon::future<std::string> hand_on(odeon::runtime& rt, const caf::actor& keeper, int shard,
                                   batch& taken) {
  return rt.request<std::string>(keeper, caf::make_message(shard, std::move(taken)));
}

odeon::task<std::string> carry_out(odeon::runtime& rt, keepers all, routes ways, batch asked) {
  ways->check_majority();
  check(asked.operations);
  if (all->size() == 1) co_return co_await hand_on(rt, all->front(), 0, asked);

  std::vector<std::size_t> shards;
  std::vector<std::string> pieces(all->size());
  for (std::string_view rest = asked.operations; !rest.empty();) {
    const record next = take_record(rest);
    append(pieces[shards.emplace_back(hash_of(next.key) % all->size())], next);
  }
  asked.operations = std::string{};

  std::vector<std::pair<std::size_t, odeon::future<std::string>>> asking;
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    if (pieces[at].empty()) continue;
    const caf::actor& primary = all->at(static_cast<std::size_t>(ways->primaries[at].load()));
    batch piece{asked.client, asked.serial, std::move(pieces[at])};
    asking.emplace_back(at, hand_on(rt, primary, static_cast<int>(at), piece));
  }
  std::vector<std::string_view> unread(all->size());
  // Every answer is read, since a failure that nobody reads ends the job.
  odeon::result<> status;
  for (auto& [at, outcomes] : asking) {
    odeon::result<std::string> answer = co_await std::move(outcomes).result();
    if (answer) {
      pieces[at] = *std::move(answer);
      unread[at] = pieces[at];
    } else {
      status = answer.error();
    }
  }
  status.value();

  std::string joined;
  for (const std::size_t at : shards) {
    const record next = take_record(unread[at]);
    const bool has_room = next.value.empty() || joined.size() < full_message;
    append(joined, has_room ? next : record{code::later});
  }
  co_return joined;
}

odeon::task<census> count(odeon::runtime& rt, keepers all, routes ways) {
  ways->check_majority();
  const std::vector<int> lost = rt.lost_ranks();
  std::vector<odeon::future<std::vector<holding>>> asking;
  for (int rank = 0; const caf::actor& each : *all)
    if (!std::ranges::binary_search(lost, rank++))
      asking.push_back(rt.request<std::vector<holding>>(each, caf::get_atom_v));
  std::vector<holding> shards(all->size());
  std::vector<odeon::result<std::vector<holding>>> answers;
  answers.reserve(asking.size());
  for (const odeon::future<std::vector<holding>>& each : asking)
    answers.push_back(co_await each.result());
  for (const odeon::result<std::vector<holding>>& each : answers) {
    const std::vector<holding>& held = each.value();
    for (std::size_t at = 0; at < shards.size(); ++at)
      shards[at] = {std::max(shards[at].keys, held.at(at).keys),
                    shards[at].whole_copies + held.at(at).whole_copies};
  }
  census found{static_cast<int>(asking.size()), 2, 0};
  for (const holding& each : shards) {
    found.copies = std::min(found.copies, static_cast<int>(each.whole_copies));
    found.keys += each.keys;
  }
  co_return found;
}

caf::behavior front(caf::event_based_actor* self, const keepers& all, const routes& ways) {
  odeon::runtime& rt = odeon::runtime_of(self);
  // CAF's own would print whatever a client has sent.
  self->set_default_handler([](caf::scheduled_actor*, caf::message_view&) {
    return caf::result<caf::message>{caf::sec::unexpected_message};
  });
  return {
      [self, &rt, all, ways](batch& asked) {
        return odeon::respond(self, carry_out(rt, all, ways, std::move(asked)));
      },
      [self, &rt, all, ways](caf::get_atom) { return odeon::respond(self, count(rt, all, ways)); },
  };
}

}  // namespace

odeon::task<> open_store(odeon::runtime& rt) {
  const std::vector<int> hosts = co_await rt.world().allgather(rt.local_team().world_rank(0));
  const auto ways = std::make_shared<directory>(rt.size());
  const caf::actor own = spawn_keeper(rt, hosts, ways);
  const std::vector<caf::actor> all = co_await rt.world().allgather(own);
  const caf::actor entrance =
      rt.system().spawn(front, std::make_shared<const std::vector<caf::actor>>(all), routes{ways});
  co_await rt.request(own, all, entrance);
  co_await rt.world().barrier();
}

}  // namespace kv
