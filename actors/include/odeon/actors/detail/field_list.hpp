#pragma once

// Describes how the codec lays a type out, in words that are the same for every compiler.

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/members.hpp"

namespace odeon::detail {

/// A value, or a part of the nearest field before it that is less deep.
struct field {
  std::size_t depth;
  /// Empty where the compiler gives none.
  std::string name;
  std::string type;
};

/// The name of the elements of an array, a container or an `optional`.
inline constexpr std::string_view each_element = "[]";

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
  struct named_member {
    const void* address;
    std::type_index type;
    std::string name;
  };

  /// What a type's `inspect` function is called with. It acts as if it were saving.
  class visitor {
   public:
    using result_type = caf::error;
    static constexpr bool reads_state = true;
    static constexpr bool writes_state = false;
    using is_saving = std::true_type;
    using is_loading = std::false_type;

    template <class... Fields>
    caf::error operator()(Fields&&... fields) {
      (visit(fields), ...);
      return caf::none;
    }

    field_lister& lister;
    std::size_t depth;
    std::vector<named_member> members{};

   private:
    template <class T>
    void visit(const T& value) {
      if constexpr (!caf::meta::is_annotation<T>::value) {
        std::string_view name;
        for (const named_member& each : members)
          if (each.address == std::addressof(value) && each.type == typeid(T)) name = each.name;
        lister.add_encoded(value, depth, name);
      }
    }
  };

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
    } else {
      add(depth, name, std::to_string(sizeof(T)) + " bytes");
    }
  }

  /// With the members of those members, since `inspect` may reach into them.
  template <class T>
  static void find_members(const T& value, const std::string& prefix,
                           std::vector<named_member>& found) {
    if constexpr (open_struct<T>) {
      visit_members(value, [&](const auto&... members) {
        const auto all = std::tie(members...);
        for_each_type(static_cast<member_types<T>*>(nullptr), [&](auto index, auto) {
          const auto& member = std::get<decltype(index)::value>(all);
          const std::string name{member_name<T, decltype(index)::value>()};
          if (name.empty()) return;
          const volatile void* const address = std::addressof(member);
          found.push_back({const_cast<const void*>(address), typeid(member), prefix + name});
          find_members(member, prefix + name + ".", found);
        });
      });
    }
  }

  template <class T>
  void add_inspected(const T& value, std::size_t depth, std::string_view name) {
    const std::size_t outer = enclosing_.size();
    if (std::ranges::count(enclosing_, std::type_index{typeid(T)}) != 0)
      return add(depth, name, "enclosing struct");
    add(depth, name, "struct");
    enclosing_.emplace_back(typeid(T));
    visitor visit{*this, depth + 1};
    find_members(value, "", visit.members);
    try {
      if constexpr (requires { inspect(visit, const_cast<T&>(value)); })
        static_cast<void>(inspect(visit, const_cast<T&>(value)));
    } catch (const std::exception&) {
      // It refuses to save a blank value. The fields up to there are all that can be known.
    }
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
