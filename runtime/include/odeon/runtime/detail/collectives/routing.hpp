#pragma once

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

/// Takes parts by their receiver's rank in the team, and gives those that came by their sender's.
/// All travel in the steps, each of which brings them nearer to their ranks.
template <class T>
class routing_of final : public collective {
 public:
  using outcome = std::map<int, T>;

  routing_of(team_core& team, completion<outcome> done, const collective_signature& agreed,
             outcome parts)
      : collective{team, agreed}, done_{std::move(done)} {
    held_.reserve(parts.size());
    for (auto& [to, part] : parts) held_.emplace_back(layout().rank(), to, std::move(part));
  }

  void write(writer& out, const step& at) override {
    std::vector<parcel> leaving;
    std::vector<parcel> staying;
    for (parcel& each : held_)
      (layout().leads_to(at, std::get<1>(each)) ? leaving : staying).push_back(std::move(each));
    held_ = std::move(staying);
    encode(out, leaving);
  }

  void read(reader& in, const step& /*at*/) override {
    for (parcel& each : decode<std::vector<parcel>>(in)) {
      const auto& [from, to, part] = each;
      if (std::min(from, to) < 0 || std::max(from, to) >= layout().size())
        reader::reject("a routed part names a rank outside its team");
      held_.push_back(std::move(each));
    }
  }

  void finish() noexcept override {
    outcome arrived;
    for (auto& [from, to, part] : held_)
      if (status && (to != layout().rank() || !arrived.emplace(from, std::move(part)).second))
        return done_(error{errc::malformed, "a routed part went astray"});
    done_(status ? result<outcome>{std::move(arrived)} : result<outcome>{status.error()});
  }

 private:
  /// Its sender, its receiver and the part.
  using parcel = std::tuple<int, int, T>;

  std::vector<parcel> held_;
  completion<outcome> done_;
};

}  // namespace odeon::detail
