#pragma once

// Odeon's codec. CAF's binary_serializer hangs on an infinity, changes NaN, denormals and -0.0, and
// allocates a length before checking it, so numbers here are copied bit for bit instead.

#include <algorithm>
#include <caf/actor.hpp>
#include <caf/actor_addr.hpp>
#include <caf/actor_cast.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/duration.hpp>
#include <caf/message.hpp>
#include <caf/meta/annotation.hpp>
#include <caf/meta/load_callback.hpp>
#include <caf/meta/save_callback.hpp>
#include <iterator>

#include "odeon/actors/detail/codec/caf_values.hpp"
#include "odeon/actors/detail/codec/pointer_members.hpp"
#include "odeon/actors/detail/codec/shapes.hpp"
#include "odeon/actors/detail/codec/wire.hpp"

namespace odeon::detail {

template <class T>
void encode(writer& out, const T& value);
template <class T>
void decode(reader& in, T& value);

/// What a type's `inspect` function is called with.
template <class End>
class inspector {
 public:
  using result_type = caf::error;
  static constexpr bool reads_state = std::same_as<End, writer>;
  static constexpr bool writes_state = !reads_state;
  using is_saving = std::bool_constant<reads_state>;
  using is_loading = std::bool_constant<writes_state>;

  explicit inspector(End& end) noexcept : end_{end} {}

  template <class... Fields>
  caf::error operator()(Fields&&... fields) {
    (visit(fields), ...);
    return caf::none;
  }

  template <class T>
  void inspect_all(T& value) {
    const wire_end::level nested{end_};
    pass(inspect(*this, value));
  }

 private:
  template <class Field>
  void visit(Field& field) {
    using type = std::remove_const_t<Field>;
    if constexpr (reads_state ? caf::meta::is_save_callback<type>::value
                              : caf::meta::is_load_callback<type>::value) {
      pass(field.fun());
    } else if constexpr (caf::meta::is_annotation<type>::value) {
      return;
    } else if constexpr (reads_state) {
      encode(end_, field);
    } else {
      decode(end_, field);
    }
  }

  static void pass(const caf::error& failure) {
    if (failure) [[unlikely]]
      throw_inspect_failure(reads_state ? errc::invalid_argument : errc::malformed, failure);
  }

  End& end_;
};

template <class T>
concept inspectable = requires(inspector<writer>& visitor, T& value) { inspect(visitor, value); };

/// A user's type that travels as its bytes.
template <class T>
concept plain = std::is_class_v<T> && declared<T> && std::is_trivially_copyable_v<T> &&
                !inspectable<T> && !view<T>;

template <class T>
concept flat = number_like<T> || plain<T>;

template <class T>
concept flat_range = std::ranges::contiguous_range<T> && flat<std::ranges::range_value_t<T>>;

/// A container whose elements can be received in place, and stay there when it is moved.
template <class T>
concept attachable = std::same_as<T, std::string> ||
                     (flat_range<T> && std::same_as<T, std::vector<std::ranges::range_value_t<T>>>);

template <class T>
concept strong_handle = std::same_as<T, caf::actor> || std::same_as<T, caf::strong_actor_ptr> ||
                        instance_of<T, caf::typed_actor>;

template <class T>
concept weak_handle = std::same_as<T, caf::actor_addr> || std::same_as<T, caf::weak_actor_ptr>;

/// Every refusal of a type comes here, so that the compiler says it once.
template <class T>
constexpr void refuse_type() {
  static_assert(!std::is_pointer_v<T>,
                "a pointer cannot be sent: send what it points to, or a std::span or "
                "std::string_view, which travel by content, or an odeon::global_ptr");
  static_assert(std::is_pointer_v<T>,
                "this type cannot be sent: declare it with ODEON_MESSAGE(T, name), and give it a "
                "default constructor, and an inspect function unless it is trivially copyable");
}

/// What a value is decoded into.
template <class T>
[[gnu::always_inline]] inline T blank() {
  if constexpr (std::is_default_constructible_v<T>) {
    return T{};
  } else {
    refuse_type<T>();
    __builtin_unreachable();
  }
}

template <class T>
void encode_range(writer& out, const T& elements) {
  const auto count = static_cast<std::size_t>(std::ranges::distance(elements));
  if constexpr (attachable<owned_t<T>> && !fixed_array<T>) {
    if (count * sizeof(std::ranges::range_value_t<T>) >= smallest_attachment &&
        out.try_attach(std::as_bytes(std::span{elements}), container_of<owned_t<T>>::type,
                       view<T> ? nullptr : &elements)) [[unlikely]]
      return;
  }
  if constexpr (!fixed_array<T>) out.write_size(count);
  if constexpr (flat_range<T>) {
    out.write(std::ranges::data(elements), count * sizeof(std::ranges::range_value_t<T>));
  } else {
    for (const std::ranges::range_value_t<T>& element : elements) {
      const std::size_t before = out.written();
      encode(out, element);
      // With a byte for each element, a count can be checked against the message's length.
      if (out.written() == before) out.write_byte(0);
    }
  }
}

template <class T>
void decode_element(reader& in, T& element) {
  const std::size_t before = in.remaining();
  decode(in, element);
  if (in.remaining() == before) static_cast<void>(in.read_byte());
}

template <class T>
void decode_array(reader& in, T& elements) {
  if constexpr (flat_range<T>) {
    in.read(std::ranges::data(elements),
            std::ranges::size(elements) * sizeof(std::ranges::range_value_t<T>));
  } else {
    for (auto& element : elements) decode_element(in, element);
  }
}

template <class T>
void decode_elements(reader& in, T& elements, std::size_t count) {
  using element_type = owned_t<typename T::value_type>;
  if constexpr (flat_range<T>) {
    resize_for_overwrite(elements, count);
    decode_array(in, elements);
  } else {
    // Any container but a vector is taken for one of nodes.
    in.spend(count,
             sizeof(element_type) + (std::ranges::contiguous_range<T> ? 0 : 4 * sizeof(void*)));
    elements.clear();
    for (std::size_t index = 0; index < count; ++index) {
      auto element = blank<element_type>();
      decode_element(in, element);
      if constexpr (requires { elements.insert(elements.end(), std::move(element)); }) {
        elements.insert(elements.end(), std::move(element));
      } else {
        elements.push_front(std::move(element));
      }
    }
    if constexpr (requires { elements.before_begin(); }) elements.reverse();
  }
}

template <class T>
[[gnu::noinline]] void decode_attachment(const attachment& arrived, T& elements) {
  constexpr std::size_t element_size = sizeof(typename T::value_type);
  if (arrived.elements.size() % element_size != 0)
    reader::reject("an attachment ends inside an element");
  if constexpr (attachable<T>) {
    static_cast<void>(&container_of<T>::is_registered);
    if (*arrived.container == typeid(T))
      return elements.swap(*static_cast<T*>(arrived.owner.get()));
  }
  // An `inspect` function may load another container than it saves.
  reader in{arrived.elements};
  decode_elements(in, elements, arrived.elements.size() / element_size);
}

template <class T>
void decode_container(reader& in, T& elements) {
  using element_type = owned_t<typename T::value_type>;
  if constexpr (flat<element_type>)
    if (in.is_at_attachment()) [[unlikely]]
      return decode_attachment(in.take_attachment(), elements);
  decode_elements(in, elements, in.read_count(flat_range<T> ? sizeof(element_type) : 1));
}

template <class T, std::size_t... Index>
void decode_variant(reader& in, T& value, std::index_sequence<Index...>) {
  const std::uint64_t index = in.read_size();
  if (!((index == Index && (decode(in, value.template emplace<Index>()), true)) || ...))
    reader::reject("a variant has no such alternative");
}

template <class T>
void encode(writer& out, const T& value) {
  if constexpr (flat<T>) {
    out.write(&value, sizeof value);
  } else if constexpr (std::same_as<T, bool>) {
    out.write_byte(value ? 1 : 0);
  } else if constexpr (strong_handle<T>) {
    out.handles().write(out, caf::actor_cast<caf::actor_control_block*>(value), true);
  } else if constexpr (weak_handle<T>) {
    encode_address(out, caf::actor_cast<caf::actor_control_block*>(value));
  } else if constexpr (std::same_as<T, caf::message>) {
    encode_elements(out, value);
  } else if constexpr (std::same_as<T, caf::error>) {
    encode_error(out, value);
  } else if constexpr (inspectable<T>) {
    // CAF's inspect functions serve both directions, so they take no const.
    inspector<writer>{out}.inspect_all(const_cast<T&>(value));
  } else if constexpr (fixed_array<T> || view<T> || container<T>) {
    encode_range(out, value);
  } else if constexpr (tuple_like<T>) {
    std::apply([&](const auto&... parts) { (encode(out, parts), ...); }, value);
  } else if constexpr (instance_of<T, std::optional>) {
    encode(out, value.has_value());
    if (value) encode(out, *value);
  } else if constexpr (instance_of<T, std::variant>) {
    out.write_size(value.index());
    std::visit([&](const auto& held) { encode(out, held); }, value);
  } else if constexpr (!std::is_empty_v<T>) {
    refuse_type<T>();
  }
}

template <class T>
[[nodiscard]] T decode(reader& in) {
  T value = blank<T>();
  decode(in, value);
  return value;
}

template <class T>
void decode(reader& in, T& value) {
  static_assert(!view<T>, "a view travels only as a whole argument, not inside another value");
  if constexpr (flat<T>) {
    in.read(&value, sizeof value);
    // CAF uses it as an index when it prints a duration.
    if constexpr (std::same_as<T, caf::time_unit>)
      if (value > caf::time_unit::nanoseconds) reader::reject("a duration has an unknown unit");
  } else if constexpr (std::same_as<T, bool>) {
    const std::uint8_t byte = in.read_byte();
    if (byte > 1) reader::reject("a bool is neither 0 nor 1");
    value = byte == 1;
  } else if constexpr (strong_handle<T> || weak_handle<T>) {
    value = caf::actor_cast<T>(in.handles().read(in));
  } else if constexpr (std::same_as<T, caf::message>) {
    value = decode_message(in);
  } else if constexpr (std::same_as<T, caf::error>) {
    value = decode_error(in);
  } else if constexpr (inspectable<T>) {
    inspector<reader>{in}.inspect_all(value);
  } else if constexpr (fixed_array<T>) {
    decode_array(in, value);
  } else if constexpr (container<T>) {
    decode_container(in, value);
  } else if constexpr (tuple_like<T>) {
    std::apply([&](auto&... parts) { (decode(in, parts), ...); }, value);
  } else if constexpr (instance_of<T, std::optional>) {
    value.reset();
    if (decode<bool>(in)) decode(in, value.emplace());
  } else if constexpr (instance_of<T, std::variant>) {
    decode_variant(in, value, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (!std::is_empty_v<T>) {
    refuse_type<T>();
  }
}

}  // namespace odeon::detail
