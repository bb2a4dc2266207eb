#pragma once

// What each kind of collective does with its values. All are made as
// `Kind{completion, signature, the program's arguments...}`.

#include <algorithm>
#include <cstring>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

/// A view or a built-in array is copied, since the collective outlasts the call.
template <class T>
owned_t<T> own(T&& value) {
  using given = std::remove_cvref_t<T>;
  if constexpr (view<given>) {
    return owned_t<T>(value.begin(), value.end());
  } else if constexpr (!std::is_array_v<given>) {
    return std::forward<T>(value);
  } else if constexpr (std::same_as<owned_t<T>, std::string>) {
    return {value, strnlen(value, sizeof value)};
  } else {
    return std::to_array(value);
  }
}

class barrier_collective final : public collective {
 public:
  using outcome = void;

  barrier_collective(completion<void> done, const collective_signature& agreed) noexcept
      : collective{agreed}, done_{std::move(done)} {}

  void finish(bool) noexcept override { done_(std::move(status)); }

 private:
  completion<void> done_;
};

/// Combines the ranks' values. Where `Outcome` is not for this rank, it is left empty.
template <class T, class Operation, class Outcome = T>
class reduction : public collective {
 public:
  using outcome = Outcome;

  template <class Value>
  reduction(completion<Outcome> done, const collective_signature& agreed, Value&& value,
            Operation operation = {})
      : collective{agreed},
        value_(own(std::forward<Value>(value))),
        operation_{std::move(operation)},
        done_{std::move(done)} {
    if constexpr (flat<T>) flat_value = std::as_bytes(std::span{&value_, 1});
  }

  void write(writer& out) const final { encode(out, value_); }

  void read(reader& in, combine how) final {
    T theirs = decode<T>(in);
    if (how != combine::ours_first) std::swap(value_, theirs);
    if (how != combine::replace)
      value_ = static_cast<T>(std::invoke(operation_, std::move(value_), std::move(theirs)));
  }

  void finish(bool gets_value) noexcept final {
    if (!status) [[unlikely]]
      return done_(status.error());
    done_(gets_value ? Outcome(std::move(value_)) : Outcome{});
  }

 private:
  T value_;
  [[no_unique_address]] Operation operation_;
  completion<Outcome> done_;
};

/// For a broadcast, whose value only ever replaces another.
struct keep_first {
  template <class T>
  T operator()(T first, const T&) const {
    return first;
  }
};

struct concatenate {
  template <class T>
  std::vector<T> operator()(std::vector<T> first, std::vector<T> second) const {
    first.reserve(first.size() + second.size());
    std::move(second.begin(), second.end(), std::back_inserter(first));
    return first;
  }
};

template <class T>
class gathering final : public reduction<std::vector<T>, concatenate> {
 public:
  template <class Value>
  gathering(completion<std::vector<T>> done, const collective_signature& agreed, Value&& value)
      : reduction<std::vector<T>, concatenate>{std::move(done), agreed,
                                               alone(own(std::forward<Value>(value)))} {}

 private:
  static std::vector<T> alone(T value) {
    std::vector<T> one;
    one.push_back(std::move(value));
    return one;
  }
};

template <class T>
class exchange_of final : public part_exchange {
 public:
  using outcome = std::vector<T>;

  exchange_of(completion<outcome> done, const collective_signature& agreed, std::vector<T> parts)
      : part_exchange{agreed, parts.size()},
        sent_(std::move(parts)),
        received_(sent_.size()),
        done_{std::move(done)} {}

  void write_part(writer& out, std::size_t to) const override { encode<T>(out, sent_[to]); }
  void read_part(reader& in, std::size_t from) override { received_[from] = decode<T>(in); }

  void keep_part(std::size_t rank) override {
    received_[rank] = std::move(sent_[rank]);
    sent_.clear();
  }

  void finish(bool) noexcept override {
    done_(status ? result<outcome>{std::move(received_)} : result<outcome>{status.error()});
  }

 private:
  std::vector<T> sent_;
  std::vector<T> received_;
  completion<outcome> done_;
};

}  // namespace odeon::detail
