#include "fuzz/endpoint_user.hpp"

#include <string_view>

#include "memory/key.hpp"
#include "memory/wire.hpp"

namespace odeon::fuzz {
namespace {

using detail::check;
using fabric::memory_header;
using fabric::memory_message;

/// Above every transport's window, and small enough for no claim to exhaust the fuzzer's memory.
constexpr std::size_t max_message = std::size_t{2} << 20;
constexpr std::size_t region_size = 256;
/// Every transport takes this much in a packet.
constexpr std::size_t largest_payload = 16000;
/// The id of the one region that peers are said to have.
constexpr std::uint64_t remote_region = 5;
/// The only transport here that grants leases.
constexpr std::string_view card_name = "ofi:mock";

enum class verb : std::uint8_t {
  receive,
  subscribe,
  cancel,
  send,
  put,
  get,
  update,
  replace_region,
  drop,
  count
};

/// What follows the verb.
struct call_fields {
  std::uint8_t peer = 0;
  std::uint8_t label = 0;
};

enum class shape : std::uint8_t {
  whole,       ///< A small tag, then a message.
  piece,       ///< Any tag and remainder, then a payload.
  long_piece,  ///< The same with a payload of zeros, of which only the size is given.
  one_sided,   ///< Any header and body. Regions 0 and 1 stand for the endpoint's own.
  count
};

/// Mostly small, so that runs stay fast, and up to 1 MiB.
std::size_t take_size(step& next) {
  const auto size = next.take<std::uint8_t>();
  return size < 248 ? size : std::size_t{8192} << (size - 248);
}

fabric::memory_key remote_key() {
  fabric::key_route route;
  route.is_on_nic = 1;
  return {remote_region, std::bit_cast<decltype(fabric::memory_key::route)>(route)};
}

}  // namespace

endpoint_user::endpoint_user(fabric::endpoint_options options) : memory_(region_size) {
  options.max_message = max_message;
  endpoint_ = fabric::endpoint::open(options).value();
  endpoint_->subscribe(0, queue_);
  region_ = endpoint_->register_memory(memory_).value();
  region_ids_[0] = region_->key().id;
}

template <class Start>
void endpoint_user::begin(std::size_t size, Start start) {
  auto added = std::make_unique<operation>();
  added->local.resize(size);
  if (start(*added)) {
    const void* const context = added.get();
    pending_.emplace(context, std::move(added));
  } else {
    has_failed_ = true;
  }
}

void endpoint_user::call(step& next) {
  const verb what = next.choose<verb>();
  const auto fields = next.take<call_fields>();
  const fabric::peer_id peer = fields.peer % 4 == 3 ? fabric::any_peer : fields.peer % 4U;
  const fabric::tag label = fields.label % 4U;
  switch (what) {
    case verb::receive:
      return begin(take_size(next), [&](operation& it) {
        return endpoint_->receive(peer, label, it.local, queue_, &it);
      });
    case verb::subscribe:
      return endpoint_->subscribe(label, queue_);
    case verb::cancel:
      return endpoint_->cancel(label);
    case verb::send:
      return begin(take_size(next), [&](operation& it) {
        return endpoint_->send(peer, label, it.local, queue_, &it);
      });
    case verb::put:
    case verb::get:
      return move_bytes(what == verb::put, peer, next);
    case verb::update:
      return begin(0, [&](operation& it) {
        return endpoint_->update(peer, remote_key(), 0, {}, it.before, queue_, &it);
      });
    case verb::replace_region:
      return replace_region(next);
    default:
      return endpoint_->drop(peer, "its user has had enough");
  }
}

void endpoint_user::move_bytes(bool is_put, fabric::peer_id peer, step& next) {
  fabric::pattern runs{.run = take_size(next)};
  runs.axis_count = runs.run <= 8192 ? next.take<std::uint8_t>() % 3U : 0;
  for (fabric::pattern::axis& axis : std::span{runs.axes}.first(runs.axis_count))
    axis = {next.take<std::uint8_t>() % 5U, next.take<std::uint8_t>(), next.take<std::uint8_t>()};
  begin(runs.local_extent(), [&](operation& it) {
    return is_put ? endpoint_->put(peer, remote_key(), 0, it.local.data(), runs, queue_, &it)
                  : endpoint_->get(peer, remote_key(), 0, it.local.data(), runs, queue_, &it);
  });
}

void endpoint_user::replace_region(step& next) {
  region_.reset();
  memory_ = blob(next.take<std::uint8_t>());
  region_ =
      memory_.empty()
          ? endpoint_->register_memory(fabric::shared_pages::create(region_size).value()).value()
          : endpoint_->register_memory(memory_).value();
  region_ids_ = {region_->key().id, region_ids_[0]};
}

owned_packet endpoint_user::packet_from(step& next) const {
  owned_packet made;
  const shape what = next.choose<shape>();
  if (what == shape::whole) {
    made.label = next.take<std::uint8_t>();
    made.payload = next.rest();
  } else if (what == shape::one_sided) {
    auto header = next.take<memory_header>();
    if (header.region < region_ids_.size()) header.region = region_ids_[header.region];
    made.label = fabric::reserved_tag;
    made.payload = join(header, next.rest());
  } else {
    made.label = next.take<fabric::tag>();
    made.remaining = next.take<std::uint64_t>();
    made.payload =
        what == shape::piece ? next.rest() : blob(next.take<std::uint16_t>() % largest_payload);
    return made;
  }
  made.remaining = made.payload.size();
  return made;
}

void endpoint_user::settle() {
  // Only a wait makes the next poll look at sockets and timers, whatever the time is.
  endpoint_->wait(duration::zero());
  for (int turns = 0; endpoint_->progress(); ++turns) {
    check(turns < 10'000, "an endpoint goes idle once its peers are silent");
    take_completions();
  }
  take_completions();
}

void endpoint_user::take_completions() {
  while (const std::optional<fabric::completion> done = queue_.pop()) {
    (done->status ? has_succeeded_ : has_failed_) = true;
    if (done->kind == fabric::event::peer_lost) {
      check(losses_.emplace(done->peer, done->tag).second, "a peer is lost once");
    } else if (done->kind == fabric::event::message) {
      check(!losses_.contains({done->peer, done->tag}), "no message follows its sender's loss");
      check(done->size == done->data.size() && done->size <= max_message,
            "a message has its size, within the limit");
    } else if (done->kind != fabric::event::accepted) {
      check(pending_.erase(done->context) == 1, "an operation completes once");
    }
  }
}

bool endpoint_user::finish() {
  const bool is_honest = has_succeeded_ && !has_failed_ && pending_.empty();
  endpoint_->close();
  take_completions();
  check(pending_.empty(), "every operation completes");
  return is_honest;
}

blob endpoint_user::receive_call() {
  return join(verb::receive, call_fields{3, 1}, std::uint8_t{200});
}

std::vector<endpoint_user::conversation> endpoint_user::conversations() {
  using byte = std::uint8_t;
  const auto one_sided = [](const memory_header& header, const auto&... body) {
    return join(shape::one_sided, header, body...);
  };
  const auto piece = [](std::uint64_t remaining, std::size_t size) {
    return join(shape::piece, fabric::tag{1}, remaining, blob(size));
  };
  const blob last = join(shape::whole, byte{1}, blob(8));
  const std::array axes{fabric::wire_axis{2, 16}, fabric::wire_axis{2, 64}};
  const memory_header answer{.kind = memory_message::answer};
  std::vector<blob> updates;
  for (byte action = 0; action <= static_cast<byte>(fabric::atomic_action::bit_xor); ++action) {
    updates.push_back(one_sided(
        {.kind = memory_message::update, .action = fabric::atomic_action{action}, .first = 1}));
  }
  updates.push_back(last);
  return {
      {{receive_call()},
       {join(shape::whole, byte{0}, blob(60)),
        join(shape::long_piece, fabric::tag{2}, std::uint64_t{9000}, std::uint16_t{9000}),
        piece(150, 120), piece(30, 30)}},
      {{receive_call()},
       {one_sided({.kind = memory_message::put, .detail = 2, .size = 32, .first = 8}, axes,
                  blob(32)),
        one_sided({.kind = memory_message::get, .detail = 2, .size = 9, .first = 4, .second = 3},
                  axes),
        one_sided({.kind = memory_message::ask}, card_name),
        one_sided({.kind = memory_message::release}), last}},
      {{receive_call()}, updates},
      {{join(verb::get, call_fields{}, byte{8}, byte{1}, std::array<byte, 3>{2, 16, 32}),
        join(verb::put, call_fields{}, byte{40}, byte{0}), join(verb::update, call_fields{}),
        join(verb::send, call_fields{}, byte{248}),
        join(verb::replace_region, call_fields{}, byte{0})},
       {one_sided(answer, blob(16)), one_sided(answer), one_sided(answer)}},
  };
}

endpoint_user::conversation endpoint_user::lease() {
  const memory_header grant{
      .kind = memory_message::grant, .region = remote_region, .offset = 1U << 20};
  return {{join(verb::put, call_fields{}, std::uint8_t{40}, std::uint8_t{0})},
          {join(shape::one_sided, grant),
           join(shape::one_sided, memory_header{.kind = memory_message::answer}),
           join(shape::one_sided,
                memory_header{.kind = memory_message::recall, .region = remote_region})}};
}

std::vector<endpoint_user::conversation> endpoint_user::lending() {
  const blob new_pages = join(verb::replace_region, call_fields{}, std::uint8_t{0});
  const auto bare = [](memory_message kind, std::uint64_t region) {
    return join(shape::one_sided, memory_header{.kind = kind, .region = region});
  };
  return {{{new_pages}, {join(bare(memory_message::ask, 0), card_name)}},
          {{new_pages}, {bare(memory_message::release, 1)}},
          {lease().calls,
           {bare(memory_message::denial, remote_region), bare(memory_message::answer, 0)}}};
}

}  // namespace odeon::fuzz
