#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "odeon/actors/detail/codec/class_members.hpp"
#include "odeon/actors/detail/codec/codec.hpp"

namespace odeon::detail {

/// Tells from an address which member of one object `inspect` is visiting.
class member_map {
 public:
  template <class T>
  explicit member_map(const T& object) : whole_{extent_of(std::addressof(object))} {
    add_members(std::addressof(object), "");
  }

  /// False for what lies outside the object, as a local variable of `inspect` does.
  template <class T>
  [[nodiscard]] bool contains(const T& part) const noexcept {
    return whole_.contains(extent_of(std::addressof(part)));
  }

  /// Empty where the compiler gives none.
  template <class T>
  [[nodiscard]] std::string name_of(const T& part) const {
    return name_of(extent_of(std::addressof(part)), typeid(T));
  }

 private:
  struct extent {
    [[nodiscard]] bool contains(const extent& part) const noexcept {
      return begin <= part.begin && part.end <= end;
    }

    std::uintptr_t begin;
    std::uintptr_t end;
  };

  struct named_member {
    extent place;
    std::type_index type;
    std::string name;
  };

  template <class T>
  static extent extent_of(const T* object) noexcept {
    const auto begin = reinterpret_cast<std::uintptr_t>(object);
    return {begin, begin + sizeof(T)};
  }

  /// With the members of those members, since `inspect` may reach into them.
  template <class T>
  void add_members(const T* object, const std::string& prefix) {
    const auto add = [&]<class Member>(std::string_view name, const Member* member) {
      if (name.empty()) return;
      const std::string path = prefix + std::string{name};
      members_.push_back({extent_of(member), typeid(Member), path});
      if constexpr (std::is_class_v<Member> && !std::is_volatile_v<Member>)
        add_members(member, path + ".");
    };
    if constexpr (has_member_names<T>) {
      for_each_member(object, add);
    } else if constexpr (std::is_trivially_copyable_v<T> || inspectable<T>) {
      for_each_revealed_member(object, add);
    }
  }

  [[nodiscard]] std::string name_of(const extent& part, std::type_index type) const {
    // Of an aggregate, clang reveals only the members. Their paths all start with its own.
    std::optional<std::string> shared;
    for (const named_member& each : members_) {
      if (!part.contains(each.place)) continue;
      if (each.type == type) return each.name;
      const std::string path = each.name + ".";
      if (!shared) shared = path;
      shared->erase(std::ranges::mismatch(*shared, path).in1, shared->end());
    }
    const std::size_t dot = shared ? shared->rfind('.') : std::string::npos;
    return dot != std::string::npos ? shared->substr(0, dot) : "";
  }

  extent whole_;
  std::vector<named_member> members_;
};

}  // namespace odeon::detail
