#include "fuzz/wiretap.hpp"

#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::fuzz {
namespace {

/// In virtual time. A scene takes some tens of looks.
constexpr duration look_interval = std::chrono::microseconds{20};
constexpr int most_looks = 150;

blob encoded(const forgery& record) {
  std::array<std::byte, qos::record_header_size> header{};
  qos::write_record_header(header.data(), record.kind & qos::max_record_kind, record.body.size());
  return join(header, record.body);
}

}  // namespace

void wiretap::attach(detail::actor_rank& host) {
  line& tapped = lines_.emplace_back(line{host, {}, {}});
  host.net().endpoint().subscribe(detail::message_engine::link_tag, tapped.arrivals);
  listen(tapped, most_looks);
}

void wiretap::listen(line& tapped, int looks_left) {
  if (looks_left == 0) return tapped.host.engine().fail({errc::timed_out, "the job is stuck"});
  while (std::optional<fabric::completion> event = tapped.arrivals.pop())
    pass_on(tapped, std::move(*event));
  tapped.host.timers().add(tapped.host.net().time().now() + look_interval,
                           detail::timer_use::upkeep,
                           [this, &tapped, looks_left] { listen(tapped, looks_left - 1); });
}

void wiretap::pass_on(line& tapped, fabric::completion event) {
  const auto header = step{event.data.view()}.take<qos::frame_header>();
  if (header.kind != qos::frame_kind::data)
    return tapped.host.net().completions().push(std::move(event));

  const detail::lane which{header.lane};
  blob passed;
  for (bytes records = event.data.view().subspan(sizeof header); !records.empty();) {
    const qos::record honest = qos::take_record(records);
    const std::size_t number = heard_.size();
    const forgery* chosen =
        &heard_.emplace_back(forgery{static_cast<std::uint8_t>(number), forgery::way::replace,
                                     which, honest.kind, join(honest.body)});
    for (const forgery& each : forgeries_) {
      if (each.number != number) continue;
      if (each.how == forgery::way::precede) {
        deliver(tapped, event.peer, each.lane, encoded(each));
      } else {
        chosen = &each;
      }
    }
    if (chosen->how != forgery::way::omit) passed = join(passed, encoded(*chosen));
  }
  deliver(tapped, event.peer, which, passed);
}

void wiretap::deliver(line& tapped, fabric::peer_id from, detail::lane which, bytes records) {
  // It returns no credit. That for a longer record would be more than was taken, and end the job.
  const qos::frame_header header{.lane = static_cast<std::uint8_t>(which),
                                 .sequence = tapped.sequences[from]++};
  detail::message_engine& net = tapped.host.net();
  const blob frame = join(header, records);
  net.completions().emplace(fabric::event::message, from, detail::message_engine::link_tag,
                            frame.size(), nullptr, net.endpoint().buffers().copy(frame));
}

}  // namespace odeon::fuzz
