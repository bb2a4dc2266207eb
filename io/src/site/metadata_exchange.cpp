#include "site/metadata_exchange.hpp"

#include "site/disk_work.hpp"

namespace odeon::io::detail {
namespace {

constexpr int owners_rank = 0;

template <class T>
fabric::buffer message_with(const file_channels& channels, message_kind kind, const T& value) {
  fabric::buffer whole = channels.draft({kind});
  odeon::detail::writer out{whole, std::numeric_limits<std::size_t>::max()};
  odeon::detail::encode(out, value);
  return whole;
}

template <class T>
T value_in(const arrival& message) {
  odeon::detail::reader in{message.body()};
  T value = odeon::detail::decode<T>(in);
  in.expect_end();
  return value;
}

void expect_turn(bool is_its_turn) {
  if (!is_its_turn) odeon::detail::reader::reject("a message about metadata comes out of turn");
}

}  // namespace

void metadata_exchange::ask(metadata_query&& query) {
  if (owner_) {
    auto work = [owner = owner_, wanted = std::move(query.wanted)] { return owner->run(wanted); };
    return run_on_disk(support_, disk_lane::catalog, std::move(work), std::move(query.done));
  }
  queries_.push_back(std::move(query));
  if (queries_.size() == 1) ask_for_turn();
}

void metadata_exchange::ask_for_turn() {
  channels_.send(owners_rank, channels_.draft({message_kind::ask_turn}), queries_.front().way);
}

void metadata_exchange::on_message(const arrival& message) {
  const message_kind kind = message.head().kind;
  if (kind == message_kind::ask_turn) {
    expect_turn(owner_ != nullptr);
    turns_.push_back({message.sender(), message.way()});
  } else if (kind == message_kind::metadata_request) {
    on_request(message);
  } else {
    expect_turn(message.sender() == owners_rank && !queries_.empty());
    kind == message_kind::admit ? on_admit() : on_reply(message);
  }
}

void metadata_exchange::on_admit() {
  expect_turn(!std::exchange(is_admitted_, true));
  metadata_query& first = queries_.front();
  fabric::buffer whole =
      message_with(channels_, message_kind::metadata_request, std::exchange(first.wanted, {}));
  channels_.send(owners_rank, std::move(whole), first.way);
}

void metadata_exchange::on_reply(const arrival& reply) {
  expect_turn(std::exchange(is_admitted_, false));
  queries_.front().done(value_in<metadata_reply>(reply));
  queries_.pop_front();
  if (!queries_.empty()) ask_for_turn();
}

void metadata_exchange::advance() {
  if (admitted_ || turns_.empty() || !channels_.has_room(0)) return;
  admitted_ = turns_.front();
  turns_.pop_front();
  channels_.send(admitted_->rank, channels_.draft({message_kind::admit}), admitted_->way);
}

void metadata_exchange::on_request(const arrival& request) {
  expect_turn(admitted_ && admitted_->rank == request.sender() && !running_);
  running_ = file_.charge(2 * request.body().size());
  ask({value_in<metadata_request>(request), request.way(),
       mailbox_.expect<metadata_reply>(served_atom::value,
                                       [](result<metadata_reply>&& found) { return found; })});
}

void metadata_exchange::on_served(const metadata_reply& found) {
  const turn served = std::exchange(admitted_, std::nullopt).value();
  channels_.send(served.rank, message_with(channels_, message_kind::metadata_reply, found),
                 served.way);
  running_.reset();
}

void metadata_exchange::fail(const error& cause) {
  for (metadata_query& each : std::exchange(queries_, {})) each.done(cause);
}

}  // namespace odeon::io::detail
