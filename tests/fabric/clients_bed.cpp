#include "fabric/clients_bed.hpp"

namespace odeon::fabric::test {
namespace {

endpoint_options guarded(endpoint_options options, std::size_t max_backlog) {
  options.max_backlog = max_backlog;
  options.guarded = true;
  return options;
}

}  // namespace

front_bed::front_bed(std::string kind, std::size_t max_backlog)
    : testbed{std::move(kind)},
      front{open(guarded(client_options(), max_backlog))},
      name{front.listen("127.0.0.1:0").value()} {
  front.subscribe(label, inbox);
}

endpoint_options front_bed::client_options() {
  endpoint_options chosen = options();
  if (transport() != "sim" && transport() != "tcp") chosen.transports.emplace_back("tcp");
  return chosen;
}

front_bed::visitor front_bed::dial() {
  endpoint& client = open(client_options());
  completion_queue& theirs = new_queue();
  client.subscribe(label, theirs);
  const peer_id to_front = client.dial(name).value();
  const completion news = next(inbox);
  BOOST_TEST_REQUIRE(news.kind == event::accepted);
  return {client, theirs, to_front, news.peer};
}

front_bed::visitor front_bed::admit() {
  visitor caller = dial();
  if (transport() == "tcp") {
    front.trust(caller.number);
  } else {
    caller.number = front.add_peer(caller.here.address()).value();
    caller.to_front = caller.here.add_peer(front.address()).value();
  }
  BOOST_TEST_REQUIRE(front.transport_of(caller.number) == transport());
  return caller;
}

void front_bed::chat(const visitor& with) {
  with.here.post(with.to_front, label, pattern(100, with.number)).value();
  const completion question = next(inbox);
  BOOST_TEST_REQUIRE(question.peer == with.number);
  BOOST_TEST_REQUIRE(is_pattern(question.data.view(), 100, with.number));
  front.post(with.number, label, pattern(200)).value();
  const completion answer = next(with.inbox);
  BOOST_TEST_REQUIRE((answer.peer == with.to_front && is_pattern(answer.data.view(), 200)));
}

result<> front_bed::loss_of(peer_id peer, completion_queue& queue) {
  const completion news = next(queue);
  BOOST_TEST_REQUIRE(news.kind == event::peer_lost);
  BOOST_TEST_REQUIRE(news.peer == peer);
  return news.status;
}

}  // namespace odeon::fabric::test
