#include "odeon/runtime/actor_array.hpp"

#include <fmt/format.h>

#include "arrays/rank_arrays.hpp"
#include "odeon/personas/on.hpp"

namespace odeon {
namespace detail {
namespace {

/// What a rank has made of a `create`.
struct array_founding {
  std::string what;
  errc code = errc::misuse;
  std::string trouble;
};

template <class Inspector>
auto inspect(Inspector& visit, array_founding& it) {
  return visit(it.what, it.code, it.trouble);
}

array_founding join_foundings(array_founding lower, array_founding higher) {
  if (!lower.trouble.empty()) return lower;
  if (higher.trouble.empty() && lower.what != higher.what)
    higher = {"", errc::misuse,
              fmt::format("the ranks differ: {}, and {}", lower.what, higher.what)};
  return higher;
}

void check_shape(const array_shape& shape) {
  constexpr std::int64_t most = std::int64_t{1} << 31;
  const std::string text = fmt::format("an array of {} by {} by {}", shape.x, shape.y, shape.z);
  if (shape.x < 1 || shape.y < 1 || shape.z < 1)
    throw error{errc::invalid_argument, text + " has no element"};
  if (shape.x > most / shape.y / shape.z)
    throw error{errc::too_large, fmt::format("{} has more than {} elements", text, most)};
}

}  // namespace

void array_core::create(runtime& rt, const array_shape& shape, placement_rule rule,
                        element_kind kind, completion<std::shared_ptr<array_core>> done) {
  array_table& table = rank_arrays::of(rt).table;
  const bool has_rule = static_cast<bool>(rule);
  const auto array =
      std::make_shared<array_core>(table, table.next_id(), shape, std::move(rule), std::move(kind));
  array_founding own;
  const result<> made = attempt<void>([&] {
    if (array->kind().spawn == nullptr) throw error{errc::cancelled, "it has given up"};
    if (!has_rule) throw error{errc::invalid_argument, "the array has no rule of placement"};
    check_shape(shape);
    own.what = fmt::format("{} by {} by {} of {}, placed as {:016x}", shape.x, shape.y, shape.z,
                           array->kind().state_name, array->populate());
  });
  if (!made)
    own = {"", made.error().code(), fmt::format("on rank {}: {}", rt.rank(), made.error().what())};
  table.add(array);
  // No element has a turn, and so can send, before every rank has its own.
  auto begin = [array, done = std::move(done)](const result<array_founding>& all) mutable {
    if (!all || !all->trouble.empty()) {
      array->table().remove(*array, false);
      return done(all ? error{all->code, "create: " + all->trouble} : all.error());
    }
    const std::shared_lock guard{array->table().lock()};
    for (const resident& each : array->residents(every_element)) each.element->wake();
    done(array);
  };
  team_core& world = *rank_arrays::of(rt).world;
  world.start(std::make_unique<reduction<array_founding, decltype(&join_foundings)>>(
      world, on(rt.master(), std::move(begin)).expect<array_founding>(),
      collective_signature{collective_kind::create}, own, &join_foundings));
}

/// An element's timer may fire just after the job was quiet, and what it then sends would find the
/// array closed. So the timers stop first, and the job must be quiet once more.
void start_closing(std::shared_ptr<array_core> array, completion<void> done) {
  runtime& rt = array->host().face();
  const auto when_quiet = [&rt](auto then) {
    rank_arrays::of(rt).quiet->request(quiescence::on_loss::fail,
                                       on(rt.master(), std::move(then)).template expect<void>());
  };
  when_quiet([array](const result<>&) { array->is_closing.store(true); });
  when_quiet([array = std::move(array), done = std::move(done)](result<> quiet) mutable {
    array->table().remove(*array, true);
    done(quiet ? quiet : renamed("close", quiet.error()));
  });
}

}  // namespace detail

int actor_array::rank_of(const array_index& at) const {
  const std::shared_lock guard{core_->table().lock()};
  return core_->rank_of(core_->number_of(at));
}

std::vector<array_index> actor_array::local_elements() const {
  const std::vector<std::int64_t> numbers = core_->census().first;
  std::vector<array_index> indices(numbers.size());
  std::ranges::transform(numbers, indices.begin(),
                         [this](std::int64_t number) { return shape().index_of(number); });
  return indices;
}

future<> actor_array::post_message(const array_index& at, caf::mailbox_element_ptr message,
                                   std::size_t bytes) const {
  try {
    return core_->send(core_->number_of(at), std::move(message), bytes);
  } catch (const error& cause) {
    const bool is_bare_loss = std::string_view{cause.what()}.starts_with("lost rank");
    return detail::failed_post(is_bare_loss ? detail::renamed("post", cause) : cause);
  }
}

}  // namespace odeon
