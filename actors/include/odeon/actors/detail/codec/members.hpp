#pragma once

// The members of a plain aggregate, with their names. C++20 has no reflection, so the members are
// counted by trying to initialise the aggregate, reached by a structured binding, and named by how
// the compiler prints their addresses. Boost.PFR does the same, but has names only from Boost 1.84,
// and stops the build at an array, a base class or a union.

#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace odeon::detail {

inline constexpr std::size_t most_members = 48;

/// Each of these initialises a member of some kinds only. None is ever called, but clang warns of a
/// conversion to a local type that has no definition.
struct as_any_value {
  template <class T>
  operator T() const {
    __builtin_unreachable();
  }
};
struct as_any_reference {
  template <class T>
  operator T&() const {
    __builtin_unreachable();
  }
};
template <class Owner>
class as_no_union_or_base {
  template <class T>
  static constexpr bool is_refused =
      std::is_union_v<T> || (std::is_base_of_v<T, Owner> && !std::is_same_v<T, Owner>);

  // Were it deleted, clang would go on to the first member of such a `T`.
  template <class T>
    requires is_refused<T>
  operator T() const {
    __builtin_unreachable();
  }

 public:
  template <class T>
  operator T() const {
    __builtin_unreachable();
  }
};

/// For aggregates of that many members:
/// - `takes<T>`: whether a `T` has at least that many;
/// - `takes<T, Next>`: whether a `Next` initialises the member after them;
/// - `visit(value, function)`: calls the function with all members.
template <std::size_t Count>
struct members_by_count;

template <>
struct members_by_count<0> {
  template <class T, class... Next>
  static constexpr bool takes = requires { T{Next{}...}; };
};

// Only `{}` initialises exactly one member of any type, and only a macro can repeat it.
// clang-format off
#define ODEON_DETAIL_BRACES(name) {}
#define ODEON_DETAIL_NAME(name) name
#define ODEON_DETAIL_MEMBERS(count)                                                 \
  template <>                                                                       \
  struct members_by_count<count> {                                                  \
    template <class T, class... Next>                                               \
    static constexpr bool takes =                                                   \
        requires { T{ODEON_DETAIL_LIST_##count(ODEON_DETAIL_BRACES), Next{}...}; }; \
                                                                                    \
    template <class T, class F>                                                     \
    static constexpr auto visit(const T& value, F function) {                       \
      const auto& [ODEON_DETAIL_LIST_##count(ODEON_DETAIL_NAME)] = value;           \
      return function(ODEON_DETAIL_LIST_##count(ODEON_DETAIL_NAME));                \
    }                                                                               \
  };

#define ODEON_DETAIL_LIST_1(X) X(m1)
#define ODEON_DETAIL_LIST_2(X) ODEON_DETAIL_LIST_1(X), X(m2)
#define ODEON_DETAIL_LIST_3(X) ODEON_DETAIL_LIST_2(X), X(m3)
#define ODEON_DETAIL_LIST_4(X) ODEON_DETAIL_LIST_3(X), X(m4)
#define ODEON_DETAIL_LIST_5(X) ODEON_DETAIL_LIST_4(X), X(m5)
#define ODEON_DETAIL_LIST_6(X) ODEON_DETAIL_LIST_5(X), X(m6)
#define ODEON_DETAIL_LIST_7(X) ODEON_DETAIL_LIST_6(X), X(m7)
#define ODEON_DETAIL_LIST_8(X) ODEON_DETAIL_LIST_7(X), X(m8)
#define ODEON_DETAIL_LIST_9(X) ODEON_DETAIL_LIST_8(X), X(m9)
#define ODEON_DETAIL_LIST_10(X) ODEON_DETAIL_LIST_9(X), X(m10)
#define ODEON_DETAIL_LIST_11(X) ODEON_DETAIL_LIST_10(X), X(m11)
#define ODEON_DETAIL_LIST_12(X) ODEON_DETAIL_LIST_11(X), X(m12)
#define ODEON_DETAIL_LIST_13(X) ODEON_DETAIL_LIST_12(X), X(m13)
#define ODEON_DETAIL_LIST_14(X) ODEON_DETAIL_LIST_13(X), X(m14)
#define ODEON_DETAIL_LIST_15(X) ODEON_DETAIL_LIST_14(X), X(m15)
#define ODEON_DETAIL_LIST_16(X) ODEON_DETAIL_LIST_15(X), X(m16)
#define ODEON_DETAIL_LIST_17(X) ODEON_DETAIL_LIST_16(X), X(m17)
#define ODEON_DETAIL_LIST_18(X) ODEON_DETAIL_LIST_17(X), X(m18)
#define ODEON_DETAIL_LIST_19(X) ODEON_DETAIL_LIST_18(X), X(m19)
#define ODEON_DETAIL_LIST_20(X) ODEON_DETAIL_LIST_19(X), X(m20)
#define ODEON_DETAIL_LIST_21(X) ODEON_DETAIL_LIST_20(X), X(m21)
#define ODEON_DETAIL_LIST_22(X) ODEON_DETAIL_LIST_21(X), X(m22)
#define ODEON_DETAIL_LIST_23(X) ODEON_DETAIL_LIST_22(X), X(m23)
#define ODEON_DETAIL_LIST_24(X) ODEON_DETAIL_LIST_23(X), X(m24)
#define ODEON_DETAIL_LIST_25(X) ODEON_DETAIL_LIST_24(X), X(m25)
#define ODEON_DETAIL_LIST_26(X) ODEON_DETAIL_LIST_25(X), X(m26)
#define ODEON_DETAIL_LIST_27(X) ODEON_DETAIL_LIST_26(X), X(m27)
#define ODEON_DETAIL_LIST_28(X) ODEON_DETAIL_LIST_27(X), X(m28)
#define ODEON_DETAIL_LIST_29(X) ODEON_DETAIL_LIST_28(X), X(m29)
#define ODEON_DETAIL_LIST_30(X) ODEON_DETAIL_LIST_29(X), X(m30)
#define ODEON_DETAIL_LIST_31(X) ODEON_DETAIL_LIST_30(X), X(m31)
#define ODEON_DETAIL_LIST_32(X) ODEON_DETAIL_LIST_31(X), X(m32)
#define ODEON_DETAIL_LIST_33(X) ODEON_DETAIL_LIST_32(X), X(m33)
#define ODEON_DETAIL_LIST_34(X) ODEON_DETAIL_LIST_33(X), X(m34)
#define ODEON_DETAIL_LIST_35(X) ODEON_DETAIL_LIST_34(X), X(m35)
#define ODEON_DETAIL_LIST_36(X) ODEON_DETAIL_LIST_35(X), X(m36)
#define ODEON_DETAIL_LIST_37(X) ODEON_DETAIL_LIST_36(X), X(m37)
#define ODEON_DETAIL_LIST_38(X) ODEON_DETAIL_LIST_37(X), X(m38)
#define ODEON_DETAIL_LIST_39(X) ODEON_DETAIL_LIST_38(X), X(m39)
#define ODEON_DETAIL_LIST_40(X) ODEON_DETAIL_LIST_39(X), X(m40)
#define ODEON_DETAIL_LIST_41(X) ODEON_DETAIL_LIST_40(X), X(m41)
#define ODEON_DETAIL_LIST_42(X) ODEON_DETAIL_LIST_41(X), X(m42)
#define ODEON_DETAIL_LIST_43(X) ODEON_DETAIL_LIST_42(X), X(m43)
#define ODEON_DETAIL_LIST_44(X) ODEON_DETAIL_LIST_43(X), X(m44)
#define ODEON_DETAIL_LIST_45(X) ODEON_DETAIL_LIST_44(X), X(m45)
#define ODEON_DETAIL_LIST_46(X) ODEON_DETAIL_LIST_45(X), X(m46)
#define ODEON_DETAIL_LIST_47(X) ODEON_DETAIL_LIST_46(X), X(m47)
#define ODEON_DETAIL_LIST_48(X) ODEON_DETAIL_LIST_47(X), X(m48)
ODEON_DETAIL_MEMBERS(1) ODEON_DETAIL_MEMBERS(2) ODEON_DETAIL_MEMBERS(3) ODEON_DETAIL_MEMBERS(4)
ODEON_DETAIL_MEMBERS(5) ODEON_DETAIL_MEMBERS(6) ODEON_DETAIL_MEMBERS(7) ODEON_DETAIL_MEMBERS(8)
ODEON_DETAIL_MEMBERS(9) ODEON_DETAIL_MEMBERS(10) ODEON_DETAIL_MEMBERS(11) ODEON_DETAIL_MEMBERS(12)
ODEON_DETAIL_MEMBERS(13) ODEON_DETAIL_MEMBERS(14) ODEON_DETAIL_MEMBERS(15) ODEON_DETAIL_MEMBERS(16)
ODEON_DETAIL_MEMBERS(17) ODEON_DETAIL_MEMBERS(18) ODEON_DETAIL_MEMBERS(19) ODEON_DETAIL_MEMBERS(20)
ODEON_DETAIL_MEMBERS(21) ODEON_DETAIL_MEMBERS(22) ODEON_DETAIL_MEMBERS(23) ODEON_DETAIL_MEMBERS(24)
ODEON_DETAIL_MEMBERS(25) ODEON_DETAIL_MEMBERS(26) ODEON_DETAIL_MEMBERS(27) ODEON_DETAIL_MEMBERS(28)
ODEON_DETAIL_MEMBERS(29) ODEON_DETAIL_MEMBERS(30) ODEON_DETAIL_MEMBERS(31) ODEON_DETAIL_MEMBERS(32)
ODEON_DETAIL_MEMBERS(33) ODEON_DETAIL_MEMBERS(34) ODEON_DETAIL_MEMBERS(35) ODEON_DETAIL_MEMBERS(36)
ODEON_DETAIL_MEMBERS(37) ODEON_DETAIL_MEMBERS(38) ODEON_DETAIL_MEMBERS(39) ODEON_DETAIL_MEMBERS(40)
ODEON_DETAIL_MEMBERS(41) ODEON_DETAIL_MEMBERS(42) ODEON_DETAIL_MEMBERS(43) ODEON_DETAIL_MEMBERS(44)
ODEON_DETAIL_MEMBERS(45) ODEON_DETAIL_MEMBERS(46) ODEON_DETAIL_MEMBERS(47) ODEON_DETAIL_MEMBERS(48)
    // clang-format on

    /// 0 unless a structured binding is sure to reach all of its members.
    template <class T, std::size_t Seen = 0>
    constexpr std::size_t count_members() {
  using seen = members_by_count<Seen>;
  using next = members_by_count<Seen + (Seen < most_members ? 1 : 0)>;
  // A base class has no binding, and nor has a union if it is anonymous.
  if constexpr (seen::template takes<T, as_any_value> &&
                !seen::template takes<T, as_no_union_or_base<T>>) {
    return 0;
  } else if constexpr (Seen < most_members && next::template takes<T>) {
    return count_members<T, Seen + 1>();
  } else if constexpr (seen::template takes<T, as_any_value>) {
    return 0;
  } else {
    return seen::template takes<T, as_any_reference> ? 0 : Seen;
  }
}

/// A struct with no constructor, base class, private member or union, and with 1 to `most_members`
/// members.
template <class T>
concept open_struct = std::is_class_v<T> && std::is_aggregate_v<T> &&
                      !requires { std::tuple_size<T>::value; } && count_members<T>() != 0;

/// Gives `function(members...)`.
template <open_struct T, class F>
constexpr auto visit_members(const T& value, F function) {
  return members_by_count<count_members<T>()>::visit(value, function);
}

struct member_types_finder {
  template <class... Members>
  constexpr auto operator()(const Members&...) const {
    return static_cast<std::tuple<std::type_identity<Members>...>*>(nullptr);
  }
};

/// A tuple of the `std::type_identity` of each member.
template <open_struct T>
using member_types =
    std::remove_pointer_t<decltype(visit_members(std::declval<const T&>(), member_types_finder{}))>;

/// A `T` that is never made, so that its members have addresses at compile time.
template <class T>
union unmade {
  constexpr unmade() : nothing{} {}
  constexpr ~unmade() {}

  char nothing;
  T value;
};
template <class T>
inline constexpr unmade<T> unmade_object{};

template <std::size_t Index>
struct member_address_finder {
  template <class... Members>
  constexpr auto operator()(const Members&... members) const {
    return std::get<Index>(std::tuple{__builtin_addressof(members)...});
  }
};

template <class T, std::size_t Index>
constexpr auto member_address() {
  return visit_members(unmade_object<T>.value, member_address_finder<Index>{});
}

template <auto Address>
consteval const char* printed_address() {
  return __PRETTY_FUNCTION__;
}

/// The last name in "... [with auto Address = (& object.value.state::dt)]" or "... [Address =
/// &object.value.dt]". Empty if it is in neither form.
constexpr std::string_view last_name_in(std::string_view printed) {
  printed = printed.substr(0, printed.find_last_not_of(")]") + 1);
  printed.remove_prefix(printed.find_last_of(".:") + 1);
  // g++ spells a letter beyond ASCII with a backslash in some locales.
  return printed.find_first_of("\\ ()[]<>&") == std::string_view::npos ? printed : "";
}

/// An open struct whose members the compiler names. One with a bit-field is none.
template <class T>
concept has_member_names =
    open_struct<T> && requires { printed_address<member_address<T, 0>()>(); };

/// Empty where the compiler gives none.
template <open_struct T, std::size_t Index>
std::string_view member_name() {
  if constexpr (requires { printed_address<member_address<T, Index>()>(); }) {
    return last_name_in(printed_address<member_address<T, Index>()>());
  } else {
    return {};
  }
}

}  // namespace odeon::detail
