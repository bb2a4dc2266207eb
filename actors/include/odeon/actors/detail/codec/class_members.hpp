#pragma once

// The members of any class, as far as the compiler reveals them. Clang reveals all, private ones
// too. g++ reveals only the base classes, and so the members of those that are open structs.
// Objects and members go by their addresses, since those of a packed class may be misaligned.

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "odeon/actors/detail/codec/members.hpp"

namespace odeon::detail {

/// Calls `use(name, &member)` for each member. The name is empty where the compiler gives none.
template <open_struct T, class F>
void for_each_member(const T* object, const F& use) {
  visit_members(*object, [&](const auto&... members) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (use(member_name<T, Index>(), __builtin_addressof(members)), ...);
    }(std::index_sequence_for<decltype(members)...>{});
  });
}

#if __has_builtin(__builtin_dump_struct)

inline constexpr std::string_view revealed_members = "all members";

/// Stands in for the `printf` of `__builtin_dump_struct`, which prints a line for each member and
/// goes into those that are aggregates.
template <class F>
class member_printer {
 public:
  explicit member_printer(const F& use) noexcept : use_{use} {}

  /// A brace, or the name of a class or of its base.
  void operator()(const char*) {}
  void operator()(const char*, const char*) {}
  void operator()(const char*, const char* indent, const char*) { name_level(indent, ""); }
  /// An aggregate, whose members follow.
  void operator()(const char*, const char* indent, const char*, const char* name) {
    name_level(indent, name);
  }
  /// A member that `printf` can print, or else its address.
  template <class Member>
  [[clang::no_sanitize("alignment")]] void operator()(const char*, const char* indent, const char*,
                                                      const char* name, Member&& member) {
    name_level(indent, name);
    if constexpr (std::is_lvalue_reference_v<Member>) {
      report(__builtin_addressof(member));
    } else {
      report(member);
    }
  }
  /// A bit-field.
  template <class Member>
  void operator()(const char*, const char* indent, const char*, const char* name, std::size_t,
                  Member member) {
    name_level(indent, name);
    report(&member);
  }

 private:
  void name_level(std::string_view indent, std::string_view name) {
    path_.resize(indent.size() / 2);
    path_.push_back(name);
  }

  /// A path ends before the standard library's own names, which change between its versions.
  template <class Member>
  void report(const Member* member) const {
    std::string joined;
    for (const std::string_view name : path_) {
      if (name.starts_with("_M_") || name.starts_with("__")) break;
      if (!name.empty()) joined.append(joined.empty() ? "" : ".").append(name);
    }
    if (!joined.empty()) use_(joined, member);
  }

  const F& use_;
  std::vector<std::string_view> path_;
};

/// Calls `use(name, &member)` for each of the `revealed_members`. A name may be a path, as "a.b"
/// is.
template <class T, class F>
[[clang::no_sanitize("alignment")]] void for_each_revealed_member(const T* object, const F& use) {
  member_printer<F> print{use};
  if constexpr (requires { __builtin_dump_struct(object, print); })
    __builtin_dump_struct(object, print);
}

#else

inline constexpr std::string_view revealed_members = "inherited members";

template <class T>
struct direct_bases {
  using type = std::tuple<__direct_bases(T)...>;
};

/// Calls `use(name, &member)` for each of the `revealed_members`.
template <class T, class F>
void for_each_revealed_member(const T* object, const F& use) {
  const auto use_base = [&]<class Base>(std::type_identity<Base>) {
    if constexpr (std::is_convertible_v<const T*, const Base*>) {
      if constexpr (open_struct<Base>) {
        for_each_member<Base>(object, use);
      } else {
        for_each_revealed_member<Base>(object, use);
      }
    }
  };
  [&]<class... Bases>(std::tuple<Bases...>*) {
    (use_base(std::type_identity<Bases>{}), ...);
  }(static_cast<typename direct_bases<T>::type*>(nullptr));
}

#endif

}  // namespace odeon::detail
