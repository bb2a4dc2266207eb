#include "services/questions.hpp"

#include <fmt/format.h>

#include "odeon/runtime/status.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

struct report_own_status {
  rank_status operator()(runtime& rt) const { return rank_services::of(rt).local_status(); }
};

task<job_status> gather_status(rank_services& services) {
  runtime& rt = services.host().face();
  const options promptly{.deadline = std::chrono::seconds{2}};
  std::vector<future<rank_status>> asked;
  asked.reserve(static_cast<std::size_t>(rt.size()));
  for (int each = 0; each < rt.size(); ++each)
    asked.push_back(rt.rpc({each, place::scheduler}, report_own_status{}, promptly));
  job_status all;
  for (int each = 0; each < rt.size(); ++each) {
    result<rank_status> answer = co_await asked[static_cast<std::size_t>(each)].result();
    if (answer) {
      all.ranks.push_back(*std::move(answer));
    } else {
      (answer.error().code() == errc::peer_lost ? all.lost : all.silent).push_back(each);
    }
  }
  for (const auto& [name, actor] : services.names().list())
    all.published.push_back({name, services.host().rank_of(*actor->get())});
  co_return all;
}

/// One gathering answers all who ask while it lasts.
void answer_status(rank_services& services, const std::shared_ptr<external_peer>& client,
                   std::uint64_t token) {
  constexpr std::ptrdiff_t most_for_a_client = 16;
  auto& askers = services.status_askers;
  if (std::ranges::count(askers, client, &rank_services::asker::first) >= most_for_a_client)
    return client->reply(token, [](writer&) {
      throw error{errc::overloaded, "the client is waiting for too many statuses"};
    });
  askers.emplace_back(client, token);
  if (askers.size() != 1) return;
  const auto answer_all = [&services](result<job_status>&& gathered) {
    services.later({}, [&services, gathered = std::move(gathered)] {
      for (const auto& [each, number] : std::exchange(services.status_askers, {}))
        each->reply(number, [&](writer& out) { encode(out, gathered.value()); });
    });
  };
  // Not on the master, which may be computing.
  services.host().scheduler_persona().post([&services, answer_all] {
    drive(gather_status(services), answer_all).launch(this_executor());
  });
}

}  // namespace

void answer_question(rank_services& services, const std::shared_ptr<external_peer>& client,
                     std::uint64_t token, reader& in) {
  const auto kind = static_cast<question_kind>(in.read_byte());
  if (kind == question_kind::status) return answer_status(services, client, token);
  if (kind != question_kind::lookup) reader::reject("a question is of an unknown kind");
  const fabric::bytes text = in.take(in.remaining());
  const std::string_view name{reinterpret_cast<const char*>(text.data()), text.size()};
  client->reply(token, [&](writer& out) { encode(out, services.names().find(name)); });
}

}  // namespace odeon::detail
