#pragma once

#include <cstdint>
#include <functional>
#include <typeinfo>
#include <utility>

#include "odeon/actors/detail/codec.hpp"
#include "odeon/personas/detail/completion.hpp"
#include "odeon/personas/detail/context.hpp"

namespace odeon::detail {

/// What a rank does with the value that it is sent in one step of a collective.
enum class combine : std::uint8_t { nothing, theirs_first, ours_first, replace };

/// One rank's side of a collective: its value, and who is told at the end.
class reduction : public recycled {
 public:
  virtual ~reduction() = default;

  virtual void write(writer& out) const = 0;
  virtual void read(reader& in, combine how) = 0;
  virtual void finish(result<> status) noexcept = 0;

  const char* name;
  /// Differs between collectives that do not belong together.
  std::uint32_t signature;

 protected:
  reduction(const char* kind, std::uint32_t hash) noexcept : name{kind}, signature{hash} {}
};

class barrier_reduction final : public reduction {
 public:
  explicit barrier_reduction(completion<void> done) noexcept
      : reduction{"barrier", 0}, done_{std::move(done)} {}

  void write(writer&) const override {}
  void read(reader&, combine) override {}
  void finish(result<> status) noexcept override { done_(std::move(status)); }

 private:
  completion<void> done_;
};

template <class T, class Operation>
class value_reduction final : public reduction {
 public:
  value_reduction(T value, Operation operation, completion<T> done)
      : reduction{"allreduce", type_hash()},
        value_{std::move(value)},
        operation_{std::move(operation)},
        done_{std::move(done)} {}

  void write(writer& out) const override { encode(out, value_); }

  void read(reader& in, combine how) override {
    T theirs = decode<T>(in);
    if (how != combine::ours_first) std::swap(value_, theirs);
    if (how != combine::replace)
      value_ = static_cast<T>(std::invoke(operation_, std::move(value_), std::move(theirs)));
  }

  void finish(result<> status) noexcept override {
    done_(status ? result<T>{std::move(value_)} : result<T>{status.error()});
  }

 private:
  static std::uint32_t type_hash() noexcept {
    static const auto hash = static_cast<std::uint32_t>(typeid(T).hash_code()) | 1U;
    return hash;
  }

  T value_;
  Operation operation_;
  completion<T> done_;
};

}  // namespace odeon::detail
