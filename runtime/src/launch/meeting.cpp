#include "launch/meeting.hpp"

#include <fmt/format.h>

#include <charconv>

namespace odeon::detail {
namespace {

/// A part starts with this, or else with the code of a failure, whose text is its one field.
constexpr char success = 0;

/// Each field is "LENGTH:BYTES".
std::string pack(char status, const meeting::fields& fields) {
  std::string part{status};
  for (const std::string& field : fields) part += fmt::format("{}:{}", field.size(), field);
  return part;
}

std::optional<meeting::fields> unpack(std::string_view rest, std::size_t count) {
  meeting::fields fields;
  while (!rest.empty()) {
    std::size_t length = 0;
    const auto [colon, status] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    rest.remove_prefix(static_cast<std::size_t>(colon - rest.data()));
    if (status != std::errc{} || !rest.starts_with(':') || length >= rest.size())
      return std::nullopt;
    fields.emplace_back(rest.substr(1, length));
    rest.remove_prefix(1 + length);
  }
  if (fields.size() != count) return std::nullopt;
  return fields;
}

meeting::fields hear(std::size_t rank, std::string_view part, std::size_t count) {
  const bool succeeded = part.starts_with(success);
  std::optional<meeting::fields> fields =
      part.empty() ? std::nullopt : unpack(part.substr(1), succeeded ? count : 1);
  if (!fields)
    throw error{errc::malformed, fmt::format("what rank {} said at the start makes no sense: every "
                                             "rank must run the same build",
                                             rank)};
  if (!succeeded)
    throw error{static_cast<errc>(part.front()),
                fmt::format("rank {} cannot start: {}", rank, fields->front())};
  return std::move(*fields);
}

}  // namespace

void meeting::attempt(const std::function<void()>& step) {
  if (how_ == failing::at_once) return step();
  if (failure_) return;
  try {
    step();
  } catch (const error& cause) {
    failure_ = cause;
  } catch (const std::exception& cause) {
    failure_.emplace(errc::unavailable, cause.what());
  }
}

std::vector<meeting::fields> meeting::share(std::size_t count, const std::function<fields()>& say) {
  std::string mine;
  attempt([&] { mine = pack(success, say()); });
  if (failure_) mine = pack(static_cast<char>(failure_->code()), {failure_->what()});
  const auto parts = line_.allgather(std::as_bytes(std::span{mine}));
  if (failure_) throw error{*failure_};

  std::vector<fields> heard;
  heard.reserve(parts->size());
  for (const std::vector<std::byte>& part : *parts)
    heard.push_back(
        hear(heard.size(), {reinterpret_cast<const char*>(part.data()), part.size()}, count));
  return heard;
}

}  // namespace odeon::detail
