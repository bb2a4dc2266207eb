#pragma once

// The collectives by value whose values travel only in the steps.

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "odeon/runtime/detail/collectives/by_value.hpp"
#include "odeon/runtime/detail/collectives/prefix_steps.hpp"

namespace odeon::detail {

class barrier_collective final : public collective {
 public:
  using outcome = void;

  barrier_collective(team_core& team, completion<void> done,
                     const collective_signature& agreed) noexcept
      : collective{team, agreed}, done_{std::move(done)} {
    sends_bytes = true;
  }

  void finish() noexcept override { done_(std::move(status)); }

 private:
  completion<void> done_;
};

template <class T>
class broadcasting final : public carrier_of<T> {
 public:
  using outcome = T;

  template <class Value>
  broadcasting(team_core& team, completion<T> done, const collective_signature& agreed,
               Value&& value)
      : carrier_of<T>{team, agreed},
        value_(this->layout().rank() == agreed.root ? own(std::forward<Value>(value)) : blank<T>()),
        done_{std::move(done)} {
    this->sends_bytes = flat<T>;
  }

  fabric::bytes payload(const plan::step& at) override {
    return std::as_bytes(std::span{&value_, plan::sends_from(at, this->signature.root) ? 1U : 0U});
  }
  void write(writer& out, const plan::step& at) override {
    if (plan::sends_from(at, this->signature.root)) this->write_value(out, value_, at.peer);
  }
  void read(reader& in, const plan::step& at) override {
    if (plan::receives_from(at, this->signature.root)) this->read_value(in, value_, at.peer);
  }
  void finish() noexcept override {
    done_(this->status ? result<T>{std::move(value_)} : result<T>{this->status.error()});
  }

 private:
  T value_;
  completion<T> done_;
};

/// Brings values together in rank order: on every rank, or only on the root if there is one.
template <class T, class Allocator = std::allocator<T>>
class collecting : public carrier_of<T> {
 public:
  fabric::bytes payload(const plan::step& at) final {
    if constexpr (flat<T>)
      if (sends_in(at)) return std::as_bytes(std::span{values_});
    return {};
  }
  void write(writer& out, const plan::step& at) final {
    if (sends_in(at)) this->write_values(out, values_, at.peer);
  }

 protected:
  template <class Value>
  collecting(team_core& team, const collective_signature& agreed, Value&& value)
      : carrier_of<T>{team, agreed} {
    this->sends_bytes = flat<T>;
    values_.reserve(2);
    values_.push_back(own(std::forward<Value>(value)));
  }

  [[nodiscard]] bool sends_in(const plan::step& at) const noexcept {
    return !has_root(this->signature.kind) || this->layout().sends_toward(at, this->signature.root);
  }
  [[nodiscard]] bool receives_in(const plan::step& at) const noexcept {
    return !has_root(this->signature.kind) ||
           this->layout().receives_toward(at, this->signature.root);
  }
  [[nodiscard]] bool gets_result() const noexcept {
    return !has_root(this->signature.kind) || this->signature.root == this->layout().rank();
  }

  /// Those of a parent stand for all ranks, and so replace the others.
  void take_values(reader& in, const plan::step& at, std::size_t count) {
    if (at.which == plan::way::from_parent) values_.clear();
    this->read_values(in, values_, at.theirs.first < at.ours.first, count, at.peer);
  }

  std::vector<T, Allocator> values_;
};

/// Combines the ranks' values. Where `Outcome` is not for this rank, it is left empty.
template <class T, class Operation, class Outcome = T>
class reduction final : public collecting<T, small_list_allocator<T>> {
 public:
  using outcome = Outcome;

  template <class Value>
  reduction(team_core& team, completion<Outcome> done, const collective_signature& agreed,
            Value&& value, Operation operation)
      : reduction::collecting{team, agreed, std::forward<Value>(value)},
        operation_{std::move(operation)},
        done_{std::move(done)} {}

  void read(reader& in, const plan::step& at) override {
    if (!this->receives_in(at)) return;
    const plan& layout = this->layout();
    if constexpr (flat<T>) {
      if (layout.is_flat() && at.which != plan::way::from_parent) {
        T& ours = this->values_.front();
        T theirs = decode<T>(in);
        ours = at.ours.first < at.theirs.first ? combine(ours, theirs) : combine(theirs, ours);
        return;
      }
    }
    this->take_values(in, at, layout.is_flat() ? 1 : layout.count_partials(at.theirs));
  }

  void absorb(const plan::step& at) override {
    if (this->values_.size() == 1 || !this->receives_in(at)) return;
    if (this->layout().is_flat()) return merge(0);
    this->layout().merge_partials(at, [this](std::size_t index) { merge(index); });
  }

  void finish() noexcept override {
    if (!this->status) [[unlikely]]
      return done_(this->status.error());
    done_(this->gets_result() ? Outcome(T(std::move(this->values_.front()))) : Outcome{});
  }

 private:
  T combine(T& left, T& right) {
    return static_cast<T>(std::invoke(operation_, std::move(left), std::move(right)));
  }

  void merge(std::size_t index) {
    auto& values = this->values_;
    T left = std::move(values[index]);
    T right = std::move(values[index + 1]);
    values.erase(values.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    values[index] = combine(left, right);
  }

  [[no_unique_address]] Operation operation_;
  completion<Outcome> done_;
};

template <class T>
class gathering final : public collecting<T> {
 public:
  using outcome = std::vector<T>;

  template <class Value>
  gathering(team_core& team, completion<outcome> done, const collective_signature& agreed,
            Value&& value)
      : collecting<T>{team, agreed, std::forward<Value>(value)}, done_{std::move(done)} {
    if (this->gets_result()) this->values_.reserve(static_cast<std::size_t>(this->layout().size()));
  }

  void read(reader& in, const plan::step& at) override {
    if (this->receives_in(at))
      this->take_values(in, at, static_cast<std::size_t>(at.theirs.size()));
  }

  void finish() noexcept override {
    if (!this->status) return done_(this->status.error());
    done_(this->gets_result() ? std::move(this->values_) : outcome{});
  }

 private:
  completion<outcome> done_;
};

/// Gives each rank the values of the ranks before it, combined, with or without its own.
template <class T, class Operation>
class scanning final : public carrier_of<T> {
  static_assert(std::copyable<T>, "a scan needs values that can be copied");

 public:
  using outcome = T;

  template <class Value>
  scanning(team_core& team, completion<T> done, const collective_signature& agreed, Value&& value,
           Operation operation)
      : carrier_of<T>{team, agreed},
        registers_(prefix_steps::count_registers(this->layout())),
        operation_{std::move(operation)},
        done_{std::move(done)} {
    registers_[prefix_steps::own] = own(std::forward<Value>(value));
  }

  void write(writer& out, const plan::step& at) override {
    if (const auto sent = steps_.prepare(at, *this))
      this->write_value(out, *registers_[*sent], at.peer);
  }
  void read(reader& in, const plan::step& at) override {
    if (steps_.receives_in(at))
      this->read_value(in, registers_[prefix_steps::theirs].emplace(blank<T>()), at.peer);
  }
  void absorb(const plan::step& at) override { steps_.absorb(at, *this); }
  void after_steps() override {
    result_ = steps_.conclude(this->signature.kind == collective_kind::inclusive_scan, *this);
  }
  void finish() noexcept override {
    if (!this->status) return done_(this->status.error());
    done_(result_ ? std::move(*registers_[*result_]) : blank<T>());
  }

  /// For `prefix_steps`.
  void copy(std::size_t to, std::size_t from) { registers_[to] = registers_[from]; }
  void combine(std::size_t to, std::size_t left, std::size_t right) {
    registers_[to] =
        static_cast<T>(std::invoke(operation_, T(*registers_[left]), T(*registers_[right])));
  }

 private:
  prefix_steps steps_{this->layout()};
  std::vector<std::optional<T>> registers_;
  std::optional<std::size_t> result_;
  [[no_unique_address]] Operation operation_;
  completion<T> done_;
};

}  // namespace odeon::detail
