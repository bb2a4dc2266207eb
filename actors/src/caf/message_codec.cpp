#include <cxxabi.h>
#include <fmt/format.h>

#include <caf/detail/dynamic_message_data.hpp>
#include <caf/make_message.hpp>

#include "odeon/actors/detail/caf/type_registry.hpp"
#include "odeon/actors/detail/codec/caf_values.hpp"

namespace odeon::detail {
namespace {

/// For a type that is not built in.
[[gnu::noinline]] const element_codec& write_tag(writer& out, const caf::rtti_pair& type) {
  const auto [number, info] = type;
  if (number != 0)
    throw error{errc::unknown_type, fmt::format("CAF's type {} cannot cross ranks",
                                                caf::numbered_type_names[number - 1])};
  const tagged_codec* found = find_element(*info);
  if (found == nullptr)
    throw error{errc::unknown_type,
                fmt::format("the type {} cannot cross ranks: declare it with ODEON_MESSAGE",
                            type_name(*info))};
  encode(out, found->tag);
  return *found->codec;
}

/// An element starts with CAF's number for its type, or with 0 and its tag.
const element_codec& write_type(writer& out, const caf::rtti_pair& type) {
  out.write_byte(static_cast<std::uint8_t>(type.first));
  const element_codec* const codec = type.first != 0 ? find_builtin_element(type.first) : nullptr;
  return codec != nullptr ? *codec : write_tag(out, type);
}

}  // namespace

const element_codec& read_element_type(reader& in) {
  const std::uint8_t number = in.read_byte();
  const element_codec* codec =
      number != 0 ? find_builtin_element(number) : find_element(decode<std::uint64_t>(in));
  if (codec == nullptr)
    throw error{errc::unknown_type, "a message holds a type that its receiver has not declared"};
  // With its place in the message, and a block of its own.
  in.spend(1, codec->size + 4 * sizeof(void*));
  return *codec;
}

std::string type_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name{
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free};
  return name ? name.get() : type.name();
}

void encode_address(writer& out, caf::actor_control_block* actor) {
  const bool alive = actor != nullptr && caf::intrusive_ptr_upgrade_weak(actor);
  const caf::strong_actor_ptr held{alive ? actor : nullptr, false};
  out.handles().write(out, actor, alive);
}

void encode_elements(writer& out, const caf::type_erased_tuple& elements) {
  const wire_end::level nested{out};
  const std::size_t count = elements.size();
  out.write_size(count);
  for (std::size_t index = 0; index < count; ++index)
    write_type(out, elements.type(index)).encode(out, elements.get(index));
}

caf::message decode_message(reader& in) {
  const wire_end::level nested{in};
  const std::size_t count = in.read_count();
  in.spend(1, sizeof(caf::detail::dynamic_message_data));
  auto elements = caf::make_counted<caf::detail::dynamic_message_data>();
  for (std::size_t index = 0; index < count; ++index) {
    const element_codec& codec = read_element_type(in);
    caf::type_erased_value_ptr element{codec.make(nullptr)};
    codec.decode(in, element->get_mutable());
    elements->append(std::move(element));
  }
  return caf::message{caf::detail::message_data::cow_ptr{std::move(elements)}};
}

void encode_error(writer& out, const caf::error& failure) {
  out.write_byte(failure ? failure.code() : 0);
  if (!failure) return;
  encode(out, failure.category());
  const std::size_t before = out.written();
  try {
    encode_elements(out, failure.context());
  } catch (const error&) {
    out.truncate(before);
    encode_elements(out, caf::make_message(to_string(failure.context())));
  }
}

caf::error decode_error(reader& in) {
  const std::uint8_t code = in.read_byte();
  if (code == 0) return caf::none;
  const auto category = decode<caf::atom_value>(in);
  return {code, category, decode_message(in)};
}

void throw_inspect_failure(errc code, const caf::error& failure) {
  throw error{code, "a type's inspect function failed with " + to_string(failure)};
}

}  // namespace odeon::detail
