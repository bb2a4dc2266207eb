#pragma once

// Describes how the codec lays a type out. Compilers differ only in how much of it they know.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "odeon/actors/detail/codec/class_members.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/codec/member_map.hpp"
#include "odeon/actors/detail/codec/saving_inspector.hpp"

namespace odeon::detail {

/// A value, or a part of the nearest field before it that is less deep.
struct field {
  std::size_t depth;
  /// Empty where the compiler gives none.
  std::string name;
  std::string type;
  /// Where `inspect` visits several members of one type: 1 for the first of those in memory, and so
  /// on. Otherwise 0.
  std::size_t place = 0;
};

/// The name of the elements of an array, a container or an `optional`.
inline constexpr std::string_view each_element = "[]";
/// The name of the last part of a plain type whose members are not all known by name. Its own parts
/// are the `revealed_members`.
inline constexpr std::string_view member_listing = "{}";

/// Lists the fields of one type, depth first.
class field_lister {
 public:
  template <class T>
  static std::vector<field> fields_of() {
    field_lister lister;
    lister.add_blank<T>(0, {});
    return std::move(lister.fields_);
  }

 private:
  /// A member that `inspect` has visited, and its fields in the list.
  struct visited_member {
    const void* address;
    std::size_t first_field;
    std::size_t end_of_fields;
  };

  /// What a type's `inspect` function is called with.
  class visitor : public saving_inspector {
   public:
    visitor(field_lister& lister, std::size_t depth, member_map members)
        : lister_{lister}, depth_{depth}, members_{std::move(members)} {}

    template <class... Fields>
    caf::error operator()(Fields&&... fields) {
      (visit(fields), ...);
      return caf::none;
    }

    [[nodiscard]] const std::vector<visited_member>& visited() const noexcept { return visited_; }

   private:
    template <class T>
    void visit(const T& value) {
      if constexpr (!caf::meta::is_annotation<T>::value) {
        const std::size_t first = lister_.fields_.size();
        lister_.add_encoded(value, depth_, members_.name_of(value));
        if (members_.contains(value))
          visited_.push_back({std::addressof(value), first, lister_.fields_.size()});
      }
    }

    field_lister& lister_;
    std::size_t depth_;
    member_map members_;
    std::vector<visited_member> visited_;
  };

  void set_places(std::vector<visited_member> visited) {
    std::ranges::sort(visited, {}, &visited_member::address);
    std::map<std::string, std::vector<std::size_t>> by_type;
    for (const visited_member& each : visited) {
      std::string type;
      for (std::size_t at = each.first_field; at < each.end_of_fields; ++at)
        type += fields_[at].type + "\n";
      by_type[type].push_back(each.first_field);
    }
    for (const auto& [type, alike] : by_type)
      for (std::size_t at = 0; alike.size() > 1 && at < alike.size(); ++at)
        fields_[alike[at]].place = at + 1;
  }

  void add(std::size_t depth, std::string_view name, std::string type) {
    fields_.push_back({depth, std::string{name}, std::move(type)});
  }

  /// Calls `use(index, std::type_identity<Member>)` for each type of a tuple or a variant.
  template <template <class...> class List, class... Ts, class F>
  static void for_each_type(const List<Ts...>* /*types*/, F use) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (use(std::integral_constant<std::size_t, Index>{}, std::type_identity<Ts>{}), ...);
    }(std::index_sequence_for<Ts...>{});
  }

  template <class T>
  static std::string number_name() {
    const std::string bits = std::to_string(8 * sizeof(T));
    if constexpr (std::same_as<T, bool>) {
      return "bool";
    } else if constexpr (std::same_as<T, char>) {
      return "char";
    } else if constexpr (std::is_arithmetic_v<T>) {
      return (std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint") + bits;
    } else if constexpr (std::is_enum_v<T>) {
      return "enum of " + bits + " bits";
    } else if constexpr (instance_of<T, std::complex>) {
      return "complex of " + number_name<typename T::value_type>();
    } else {
      return number_name<typename T::rep>() + " in units of " + std::to_string(T::period::num) +
             "/" + std::to_string(T::period::den) + " s";
    }
  }

  /// A `T` that is stored as its bytes.
  template <class T>
  void add_bytes(std::size_t depth, std::string_view name) {
    if constexpr (number_like<T> || std::same_as<T, bool>) {
      add(depth, name, number_name<T>());
    } else if constexpr (fixed_array<T>) {
      using element = std::remove_cv_t<std::ranges::range_value_t<T>>;
      add(depth, name, "array of " + std::to_string(sizeof(T) / sizeof(element)));
      add_bytes<element>(depth + 1, each_element);
    } else if constexpr (open_struct<T>) {
      add(depth, name, "struct");
      for_each_type(static_cast<member_types<T>*>(nullptr), [&](auto index, auto member) {
        using type = std::remove_cv_t<typename decltype(member)::type::type>;
        add_bytes<type>(depth + 1, member_name<T, decltype(index)::value>());
      });
      if constexpr (!has_member_names<T>) add_revealed<T>(depth + 1);
    } else {
      add(depth, name, std::to_string(sizeof(T)) + " bytes");
      if constexpr (std::is_class_v<T> || std::is_union_v<T>) add_revealed<T>(depth + 1);
    }
  }

  /// For a `T` that is stored as its bytes, and so needs no constructor to have members.
  template <class T>
  void add_revealed(std::size_t depth) {
    struct room {
      alignas(T) std::byte bytes[sizeof(T)];
    };
    add(depth, member_listing, std::string{revealed_members});
    const auto zeros = std::make_unique<room>();
    const void* const object = zeros.get();
    for_each_revealed_member(static_cast<const T*>(object),
                             [&]<class Member>(std::string_view name, const Member*) {
                               add_bytes<std::remove_cv_t<Member>>(depth + 1, name);
                             });
  }

  template <class T>
  void add_inspected(const T& value, std::size_t depth, std::string_view name) {
    const std::size_t outer = enclosing_.size();
    if (std::ranges::count(enclosing_, std::type_index{typeid(T)}) != 0)
      return add(depth, name, "enclosing struct");
    add(depth, name, "struct");
    enclosing_.emplace_back(typeid(T));
    visitor visit{*this, depth + 1, member_map{value}};
    try {
      if constexpr (requires { inspect(visit, const_cast<T&>(value)); })
        static_cast<void>(inspect(visit, const_cast<T&>(value)));
    } catch (const std::exception&) {
      // It refuses to save a blank value. The fields up to there are all that can be known.
    }
    set_places(visit.visited());
    enclosing_.erase(enclosing_.begin() + static_cast<std::ptrdiff_t>(outer), enclosing_.end());
  }

  template <class T>
  void add_blank(std::size_t depth, std::string_view name) {
    if constexpr (flat<T>) {
      add_bytes<T>(depth, name);
    } else if constexpr (std::is_default_constructible_v<T>) {
      add_encoded(*std::make_unique<T>(), depth, name);
    }
  }

  /// The cases are those of `encode`.
  template <class T>
  void add_encoded(const T& value, std::size_t depth, std::string_view name) {
    if constexpr (flat<T> || std::same_as<T, bool>) {
      add_bytes<T>(depth, name);
    } else if constexpr (strong_handle<T> || weak_handle<T>) {
      add(depth, name, "actor");
    } else if constexpr (std::same_as<T, caf::message> || std::same_as<T, caf::error>) {
      add(depth, name, std::same_as<T, caf::error> ? "error" : "message");
    } else if constexpr (inspectable<T>) {
      add_inspected(value, depth, name);
    } else if constexpr (fixed_array<T>) {
      add(depth, name, "array of " + std::to_string(std::size(value)));
      if (std::size(value) != 0) add_encoded(*std::begin(value), depth + 1, each_element);
    } else if constexpr (view<T> || container<T>) {
      add(depth, name, "list");
      add_blank<owned_t<typename T::value_type>>(depth + 1, each_element);
    } else if constexpr (tuple_like<T>) {
      add(depth, name, "tuple");
      std::apply([&](const auto&... parts) { (add_encoded(parts, depth + 1, {}), ...); }, value);
    } else if constexpr (instance_of<T, std::optional>) {
      add(depth, name, "optional");
      add_blank<typename T::value_type>(depth + 1, each_element);
    } else if constexpr (instance_of<T, std::variant>) {
      add(depth, name, "variant");
      for_each_type(&value, [&](auto, auto alternative) {
        add_blank<typename decltype(alternative)::type>(depth + 1, {});
      });
    } else {
      add(depth, name, "nothing");
    }
  }

  std::vector<field> fields_;
  /// The types whose `inspect` is running.
  std::vector<std::type_index> enclosing_;
};

}  // namespace odeon::detail
