#include "odeon/actors/errors.hpp"

#include <caf/make_message.hpp>
#include <caf/message.hpp>
#include <caf/sec.hpp>

namespace odeon {
namespace {

constexpr caf::atom_value category = caf::atom("odeon");

}  // namespace

caf::error make_error(errc code) {
  return {static_cast<std::uint8_t>(code), category};
}

caf::error make_error(const error& failure) {
  return {static_cast<std::uint8_t>(failure.code()), category,
          caf::make_message(std::string{failure.what()})};
}

error detail::from_actor_error(const caf::error& failure) {
  if (!failure) return {errc::actor_error, to_string(failure)};
  if (failure.category() != category) {
    if (!failure.context().match_elements<std::string>())
      return {errc::actor_error, to_string(failure)};
    const std::string& text = failure.context().get_as<std::string>(0);
    // An exception's text needs no more.
    if (failure == caf::sec::runtime_error) return {errc::actor_error, text};
    return {errc::actor_error,
            to_string(caf::error{failure.code(), failure.category()}) + ": " + text};
  }
  const auto code = static_cast<errc>(failure.code());
  return {code, failure.context().match_elements<std::string>()
                    ? failure.context().get_as<std::string>(0)
                    : std::string{to_string(code)}};
}

}  // namespace odeon
