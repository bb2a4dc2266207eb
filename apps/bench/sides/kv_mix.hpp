#pragma once

// The work of the row kv-tcp, for both of its sides: rounds of 64 operations on random keys, of
// which half are puts and half are gets. Each get must give what the last put of its key gave.

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace bench {

class kv_mix {
 public:
  static constexpr std::size_t in_flight = 64;
  static constexpr std::size_t keys = 65'536;
  static constexpr std::size_t key_size = 16;
  static constexpr std::size_t value_size = 64;
  /// The first rounds put each key once, and are not timed.
  static constexpr std::size_t filling_rounds = keys / in_flight;

  struct operation {
    [[nodiscard]] std::string_view key() const noexcept { return {bytes.data(), key_size}; }
    /// To put, or to expect. It has the key, and a count of that key's puts.
    [[nodiscard]] std::string_view value() const noexcept { return {bytes.data(), value_size}; }

    bool is_put = false;
    std::array<char, value_size> bytes{};
  };
  using round = std::array<operation, in_flight>;

  /// No two have the same key. It lasts until the next call.
  const round& next_round() {
    const bool is_filling = rounds_ < filling_rounds;
    for (std::size_t lane = 0; lane < in_flight; ++lane) {
      dice_ = dice_ * 6364136223846793005U + 1442695040888963407U;
      const std::size_t row = is_filling ? rounds_ : (dice_ >> 33) % filling_rounds;
      const std::uint64_t key = row * in_flight + lane;
      operation& next = round_[lane];
      next.is_put = is_filling || (lane + rounds_) % 2 == 0;
      if (next.is_put) ++puts_[key];
      std::memcpy(next.bytes.data(), &key, sizeof key);
      std::memcpy(next.bytes.data() + key_size, &puts_[key], sizeof puts_[key]);
    }
    ++rounds_;
    return round_;
  }

 private:
  round round_{};
  std::vector<std::uint32_t> puts_ = std::vector<std::uint32_t>(keys);
  std::size_t rounds_ = 0;
  std::uint64_t dice_ = 1;
};

}  // namespace bench
