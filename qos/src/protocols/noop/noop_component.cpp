// A record is a run of pieces, and nothing answers it.

#include "protocols/built_in.hpp"
#include "protocols/pieces/cutter.hpp"
#include "protocols/pieces/joiner.hpp"

namespace odeon::qos::detail {
namespace {

class noop_sender final : public sender {
 public:
  /// Where a frame may be lost, a message that fits one is not spread over two.
  explicit noop_sender(const half_context& context) noexcept
      : results_{context.results},
        least_part_{context.is_reliable ? cutter::smallest_part
                                        : context.record_size - cutter::smallest_part} {}

  [[nodiscard]] bool has_room(std::size_t /*size*/) const noexcept override {
    return pieces_.wants_more();
  }
  void take(const message& next) override { pieces_.add(next); }

  void abandon(std::uint64_t id) override {
    const std::uint64_t number = pieces_.held().find(&cutter::entry::id, id);
    if (pieces_.held().contains(number)) pieces_.abandon(number);
  }

  std::size_t write(std::span<std::byte> room, time_point /*now*/) override {
    wire_writer out{room};
    if (!pieces_.cut(out, least_part_)) return 0;
    for (auto& held = pieces_.held(); held.first() < pieces_.position().number; held.pop())
      if (!held.front().is_abandoned) results_.completed(held.front().id);
    ++counters_.segments;
    return out.size();
  }

  void read(fabric::bytes /*record*/, time_point /*now*/) override {
    reject("a record answers one that asks for no answer");
  }

  [[nodiscard]] time_point due() const noexcept override { return is_idle() ? never : at_once; }
  [[nodiscard]] bool is_idle() const noexcept override { return !pieces_.has_uncut(); }
  [[nodiscard]] sender_statistics statistics() const noexcept override { return counters_; }

 private:
  listener& results_;
  std::size_t least_part_;
  cutter pieces_;
  sender_statistics counters_;
};

class noop_receiver final : public receiver {
 public:
  explicit noop_receiver(const half_context& context) noexcept
      : results_{context.results}, pieces_{context.pool, context.max_message} {}

  void read(fabric::bytes record, time_point /*now*/) override {
    pieces_.read(record, [&](std::uint64_t /*number*/, std::uint64_t label, fabric::buffer&& all) {
      results_.deliver(label, std::move(all), 0);
    });
  }

 private:
  listener& results_;
  joiner pieces_;
};

}  // namespace

component noop_component() {
  return {.type = "noop",
          .make_sender =
              [](const half_context& context) { return std::make_unique<noop_sender>(context); },
          .make_receiver =
              [](const half_context& context) { return std::make_unique<noop_receiver>(context); }};
}

}  // namespace odeon::qos::detail
