#pragma once

#include <caf/deep_to_string.hpp>
#include <caf/rtti_pair.hpp>
#include <caf/sec.hpp>
#include <caf/type_erased_value.hpp>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <typeinfo>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// An element that came from a peer. Only Odeon's codec sends it on.
class arrived_value : public caf::type_erased_value {
 public:
  /// A new element that takes this one's value.
  [[nodiscard]] virtual caf::type_erased_value_ptr move_out() = 0;

  caf::error load(caf::deserializer&) override { return caf::sec::unknown_type; }
  caf::error save(caf::serializer&) const override { return caf::sec::unknown_type; }
};

/// How one type of element in a CAF message travels.
struct element_codec {
  const std::type_info* type = nullptr;
  void (*encode)(writer& out, const void* value) = nullptr;
  void (*decode)(reader& in, void* value) = nullptr;
  /// A default element in that memory, or with none, from `new`.
  arrived_value* (*make)(void* memory) = nullptr;
  /// Of such an element.
  std::size_t size = 0;
  std::size_t alignment = 1;
};

template <class T>
class arrived_element final : public arrived_value {
 public:
  void* get_mutable() override { return &value_; }
  [[nodiscard]] const void* get() const override { return &value_; }
  [[nodiscard]] caf::rtti_pair type() const override { return caf::make_rtti_pair<T>(); }
  [[nodiscard]] std::string stringify() const override { return caf::deep_to_string(value_); }
  [[nodiscard]] caf::type_erased_value_ptr copy() const override {
    return std::make_unique<arrived_element>(*this);
  }
  [[nodiscard]] caf::type_erased_value_ptr move_out() override {
    return std::make_unique<arrived_element>(std::move(*this));
  }

 private:
  T value_{};
};

template <class T>
inline constexpr element_codec codec_for{
    &typeid(T),
    [](writer& out, const void* value) { encode(out, *static_cast<const T*>(value)); },
    [](reader& in, void* value) { decode(in, *static_cast<T*>(value)); },
    [](void* memory) -> arrived_value* {
      using element = arrived_element<T>;
      return memory != nullptr ? new (memory) element : new element;
    },
    sizeof(arrived_element<T>),
    alignof(arrived_element<T>)};

/// Reads what `encode_elements` puts before each element. Throws `errc::unknown_type`.
const element_codec& read_element_type(reader& in);

/// Adds a type to the process's table, which is filled before `main` and only read after. A null
/// name stands for the ABI's name of the type. Returns true, to initialise a static.
bool register_element(const element_codec& codec, const char* name) noexcept;

/// Such as `(atom "get", double)`.
std::string describe_types(const caf::type_erased_tuple& elements);

/// Fails if two types were given one name.
result<> check_registered_elements();

/// A type's tag is a hash of its stable name, so separately built programs agree on it.
struct tagged_codec {
  const element_codec* codec;
  std::uint64_t tag;
};

/// These give null for a type that is not known.
const tagged_codec* find_element(const std::type_info& type) noexcept;
const element_codec* find_element(std::uint64_t tag) noexcept;
const element_codec* find_builtin_element(std::uint16_t caf_number) noexcept;

}  // namespace odeon::detail
