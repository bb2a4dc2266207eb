#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "odeon/runtime/detail/collectives/by_value.hpp"
#include "odeon/runtime/detail/collectives/parcels.hpp"

namespace odeon::detail {

/// An alltoallv or a scatter by value. Short parts of plain bytes are routed in the steps. The
/// others go straight to their ranks once all have agreed. So the steps carry nothing that can
/// fail, and they fail on every rank or on none.
class part_exchange : public collective {
 public:
  void begin() final;
  fabric::bytes payload(const step& at) final { return parcels_.pass_on(at); }
  void read(reader& in, const step& at) final;
  void after_steps() final;

  /// Takes a part that came by itself, after its tag.
  void take_part(int sender, reader& in);
  [[nodiscard]] bool awaits_parts() const noexcept { return awaited_ != 0; }

 protected:
  part_exchange(team_core& team, const collective_signature& agreed, std::size_t parts);

  /// Whether this rank has parts to send.
  [[nodiscard]] bool is_source() const noexcept {
    return !has_root(signature.kind) || signature.root == layout().rank();
  }
  /// The first failure of the steps or of a part.
  [[nodiscard]] result<> ending() const;

  /// False for a part that is not plain bytes, or is longer than `limit`.
  [[nodiscard]] virtual bool is_short(std::size_t to, std::size_t limit) const = 0;
  virtual void write_part(writer& out, std::size_t to) = 0;
  virtual void read_part(reader& in, std::size_t from) = 0;
  virtual void keep_part(std::size_t rank) = 0;

 private:
  void note_arrival(std::uint64_t member);

  parcel_router parcels_;
  std::size_t parts_;
  /// By rank: whether its part has come, or none will.
  std::vector<bool> arrived_;
  std::size_t awaited_ = 0;
  /// Apart from `status`, so that a part that fails does not stop those to other ranks.
  result<> part_status_;
};

/// `Outcome` is a vector of all parts that came, or the one part of a scatter.
template <class T, class Outcome>
class exchange_of final : public carrier_of<T, part_exchange> {
 public:
  using outcome = Outcome;

  exchange_of(team_core& team, completion<outcome> done, const collective_signature& agreed,
              std::vector<T> parts)
      : carrier_of<T, part_exchange>{team, agreed, parts.size()},
        sent_(std::move(parts)),
        received_(is_scatter ? 1 : static_cast<std::size_t>(this->layout().size())),
        done_{std::move(done)} {}

  void finish() noexcept override {
    if (const result<> ended = this->ending(); !ended) return done_(ended.error());
    if constexpr (is_scatter) {
      done_(T(std::move(received_.front())));
    } else {
      done_(std::move(received_));
    }
  }

 private:
  static constexpr bool is_scatter = std::same_as<T, Outcome>;

  [[nodiscard]] bool is_short([[maybe_unused]] std::size_t to, std::size_t limit) const override {
    // A flag and a count.
    constexpr std::size_t heading = 4;
    if constexpr (attachable<T>) return std::span{sent_[to]}.size_bytes() + heading <= limit;
    return (flat<T> || std::same_as<T, bool>) && sizeof(T) <= limit;
  }
  void write_part(writer& out, std::size_t to) override {
    this->write_value(out, std::as_const(sent_)[to], static_cast<int>(to));
  }
  void read_part(reader& in, std::size_t from) override {
    this->read_element(in, received_, is_scatter ? 0 : from, static_cast<int>(from));
  }
  void keep_part(std::size_t rank) override {
    received_[is_scatter ? 0 : rank] = std::move(sent_[rank]);
  }

  std::vector<T> sent_;
  std::vector<T> received_;
  completion<outcome> done_;
};

}  // namespace odeon::detail
