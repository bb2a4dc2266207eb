// What a rank takes from a proven peer beside calls and actor messages: notes on transfers,
// placeholders for large frames, attachments, messages on channels, tagged records, notes of an
// agreement, and tokens of the search for a deadlock.

#include <odeon/odeon.hpp>
#include <odeon/runtime/cluster.hpp>

#include "calls/function_table.hpp"
#include "fuzz/target.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "remote/records.hpp"
#include "transfers/channel_router.hpp"

namespace odeon::fuzz {
namespace {

using namespace std::chrono_literals;
using detail::bulk_note;

/// In the place of a team's id.
constexpr std::uint8_t agreement_heading = 4;
constexpr std::array<std::uint8_t, 10> token_heading{0xff, 0xff, 0xff, 0xff, 0xff,
                                                     0xff, 0xff, 0xff, 0xff, 1};

enum class deed : std::uint8_t {
  note,         ///< A kind and any bytes, on a channel for transfers.
  placeholder,  ///< Any bytes in the lane `bulk`.
  labelled,     ///< Any label and bytes, on the program's channel.
  to_actor,     ///< Any bytes there, for an actor that exists.
  tagged,       ///< Any tagged record.
  agreement,    ///< Any note of the world's agreement.
  token,        ///< Any token of the search for a deadlock.
  attached,     ///< A call with any arguments, and an attachment of any place, size and type.
  count
};

struct takes_ranges {
  void operator()(const std::vector<double>&, const std::string&) const {}
};
using ranges_call = detail::remote_function<takes_ranges, std::vector<double>, std::string>;

/// Rank 0, which sends the steps.
class forger {
 public:
  forger(runtime& rt, caf::actor target)
      : host_{detail::actor_rank::of(rt.system())}, target_{std::move(target)} {}

  void act(step& next) {
    detail::message_engine& net = host_.net();
    switch (next.choose<deed>()) {
      case deed::note:
        return send_on(*notes_, next.take<std::uint8_t>(), next);
      case deed::placeholder: {
        fabric::buffer frame =
            net.endpoint().buffers().copy(join(qos::frame_header{}, next.rest()));
        static_cast<void>(net.to(1).append(detail::lane::bulk, frame, false));
        return;
      }
      case deed::labelled:
        return send_on(*own_, next.take<std::uint64_t>(), next);
      case deed::to_actor:
        return send_on(*own_, detail::actor_label | target_->id(), next);
      case deed::tagged:
        return send_record(detail::lane::direct, detail::tagged_record, next.rest());
      case deed::attached:
        return send_attached(next);
      case deed::token:
        return send_record(detail::lane::probe, detail::collective_record,
                           join(token_heading, next.rest()));
      default:
        return send_record(detail::lane::calls, detail::collective_record,
                           join(agreement_heading, next.rest()));
    }
  }

 private:
  std::shared_ptr<detail::channel_core> open(detail::channel_purpose purpose) {
    std::optional<detail::completion<channel>> nobody;
    return host_.router()
        .to(host_.net().to(1))
        ->open(qos::ack{.after_handler = purpose == detail::channel_purpose::program}, purpose,
               nobody);
  }

  void send_on(const detail::channel_core& line, std::uint64_t label, step& next) {
    fabric::buffer body = host_.net().endpoint().buffers().copy(next.rest());
    line.link->send(line, label, body, std::nullopt);
  }

  void send_attached(step& next) {
    const std::array tags{typeid(std::vector<double>).hash_code(), typeid(std::string).hash_code(),
                          std::size_t{0}};
    detail::attachment part;
    part.place = next.take<std::uint8_t>();
    part.container_tag = tags.at(next.take<std::uint8_t>() % tags.size());
    const auto elements =
        std::make_shared<blob>(detail::smallest_attachment + next.take<std::uint8_t>());
    part.elements = *elements;
    part.owner = elements;
    const auto which = next.take<detail::lane>();
    const blob body = next.rest();
    std::array<std::byte, qos::record_header_size> header{};
    qos::write_record_header(header.data(), ranges_call::kind<false>, body.size());
    fabric::buffer frame =
        host_.net().endpoint().buffers().copy(join(qos::frame_header{}, header, body));
    host_.net().to(1).send_attached(which, frame, {part});
  }

  void send_record(detail::lane which, std::uint32_t kind, const blob& body) {
    detail::outgoing out{host_.net(), host_.net().to(1), which};
    out.write(body.data(), body.size());
    out.send(kind, true);
  }

  detail::actor_rank& host_;
  caf::actor target_;
  std::shared_ptr<detail::channel_core> notes_ = open(detail::channel_purpose::bulk);
  std::shared_ptr<detail::channel_core> own_ = open(detail::channel_purpose::program);
};

caf::behavior taker() {
  return {[](int) {}, [](const std::string&) {}};
}

/// Rank 1 has transfers each way, a subscription and an agreement under way.
task<> await_forgeries(runtime& rt, std::array<std::vector<std::byte>, 4>& memory) {
  const subscription inbox = rt.subscribe(0, on(rt.master(), [](const tagged_message&) {}));
  const std::array transfers{rt.send_bulk(0, 0, memory[0], {.chunk = 16}),
                             rt.send_bulk(0, 1, memory[1]), rt.receive_bulk(0, 0, memory[2]),
                             rt.receive_bulk(0, 1, memory[3])};
  rt.world().shrink(on(rt.master(), [](const result<team>&) {}));
  co_await rt.sleep(100us);
  transfers[1].cancel();
  transfers[3].cancel();
  co_await rt.sleep(1s);
}

blob encoded(const bulk_note& note) {
  fabric::buffer_pool pool;
  fabric::buffer body = pool.take(0);
  detail::writer out{body, 1024};
  note.write(out);
  return join(deed::note, note.what, body.view());
}

}  // namespace

/// The forger ends the job. Any earlier end has refused a forgery.
bool play(std::span<step> steps) {
  std::array<std::vector<std::byte>, 4> memory;
  memory.fill(std::vector<std::byte>(64));
  testing::cluster_options options;
  options.settings.max_message = 2 * detail::smallest_bulk_frame;
  bool has_come_through = false;
  static_cast<void>(testing::cluster{options}.run([&](runtime& rt) -> task<int> {
    if (rt.rank() == 1) {
      co_await await_forgeries(rt, memory);
    } else {
      forger peer{rt, co_await rt.spawn_on<taker>(1)};
      for (step& next : steps) {
        peer.act(next);
        co_await rt.sleep(10us);
      }
      co_await rt.sleep(200us);
      has_come_through = true;
    }
    throw error{errc::cancelled, "the steps are over"};
  }));
  return has_come_through;
}

std::vector<script> seeds() {
  using kind = bulk_note::kind;
  using u8 = std::uint8_t;
  // A message id, no sender, no stages, and one element: the `int` 7.
  const std::array<u8, 9> envelope{0, 0, 0, 1, caf::type_nr<int>::value, 7, 0, 0, 0};
  // The world, a kind, round 0, a decision with a majority, -1, and an empty decision.
  const auto agreed = [](u8 what) {
    return std::array<u8, 13>{0, what, 0, 0, 2, 9, 0xff, 0xff, 0xff, 0xff, 0, 0, 0};
  };
  return {
      script{}
          .add(encoded({.what = kind::offer, .id = 1, .bytes = 64}))
          .add(encoded({.what = kind::progress, .id = 1, .bytes = 32}))
          .add(encoded({.what = kind::progress, .id = 1, .bytes = 64})),
      script{}
          .add(encoded({.what = kind::offer, .id = 2, .label = 1, .bytes = 8}))
          .add(encoded({.what = kind::withdraw, .id = 2, .code = errc::cancelled, .text = "no"})),
      script{}
          .add(encoded({.what = kind::accept, .id = 1, .key = {.id = 5}}))
          .add(encoded({.what = kind::turn_down, .id = 2, .code = errc::too_large})),
      script{}.add(deed::placeholder, std::array<u8, 4>{0x80, 0x80, 0x80, 2}, detail::lane::calls,
                   std::array<u8, 2>{3, 0}),
      // The attachment is the vector, of that type and then of another, and then it is the string.
      script{}
          .add(deed::attached, std::array<u8, 3>{2, 0, 0}, detail::lane::calls, std::array<u8, 2>{})
          .add(deed::attached, std::array<u8, 3>{2, 2, 8}, detail::lane::calls, std::array<u8, 2>{})
          .add(deed::attached, std::array<u8, 3>{1, 1, 1}, detail::lane::calls,
               std::array<u8, 2>{}),
      script{}.add(deed::labelled, std::uint64_t{0}, "text").add(deed::tagged, u8{0}, "text"),
      script{}.add(deed::to_actor, envelope), script{}.add(deed::agreement, agreed(3)),
      // Its origin, no losses, and counts of 0 but for a last round that differs.
      script{}.add(deed::token, std::array<std::int32_t, 24>{0, 0, 1}),
      script{}.add(deed::token, std::array<std::int32_t, 24>{1, 0, 1})};
}

}  // namespace odeon::fuzz
