#include "arrays/array_table.hpp"

#include <caf/system_messages.hpp>

#include "arrays/rank_arrays.hpp"

namespace odeon::detail {

void array_table::stop(const error& cause) {
  const std::lock_guard guard{lock_};
  if (status_) status_ = cause;
  open_locked();
}

void array_table::close() noexcept {
  for (const auto& [id, array] : std::exchange(arrays_, {})) array->close();
}

std::shared_lock<std::shared_mutex> array_table::try_pass() const {
  // The first look keeps a stream of senders from starving whoever waits to shut it.
  if (is_wanted_.load()) return {};
  std::shared_lock guard{lock_};
  if (under_way_) return {};
  return guard;
}

void array_table::pass_or_hold(callback work) {
  if (const auto passing = try_pass()) return work();
  const std::lock_guard guard{lock_};
  if (!under_way_) return work();
  held_.push_back(std::move(work));
}

array_core* array_table::find(std::uint64_t id) const noexcept {
  const auto found = arrays_.find(id);
  return found != arrays_.end() ? found->second.get() : nullptr;
}

array_core& array_table::at(std::uint64_t id) const {
  check_running();
  array_core* const array = find(id);
  if (array == nullptr) throw error{errc::misuse, "the array has been closed"};
  return *array;
}

void array_table::add(std::shared_ptr<array_core> array) {
  const std::lock_guard guard{lock_};
  arrays_.emplace(array->id(), std::move(array));
}

void array_table::remove(array_core& array, bool have_begun) {
  std::unique_lock guard{lock_};
  const auto removed = arrays_.extract(array.id());
  const std::vector<resident> elements = array.close();
  guard.unlock();
  if (!have_begun) return;
  for (const resident& each : elements) send_shutdown(each.element->actor());
}

void array_table::shut() {
  is_wanted_.store(true);
  const std::lock_guard guard{lock_};
  is_wanted_.store(static_cast<bool>(status_));
  check_running();
  ++changes_;
  under_way_ = host_->net().transfers().begin();
}

void array_table::set_held_aside() {
  const std::lock_guard guard{lock_};
  set_aside_.swap(held_);
}

void array_table::send_those_set_aside() {
  const std::lock_guard guard{lock_};
  for (callback& work : std::exchange(set_aside_, {})) work();
}

void array_table::open() {
  const std::lock_guard guard{lock_};
  open_locked();
}

void array_table::open_locked() {
  if (!under_way_) return;
  for (callback& work : std::exchange(set_aside_, {})) work();
  for (callback& work : std::exchange(held_, {})) work();
  is_wanted_.store(false);
  ++changes_;
  host_->net().transfers().end(*under_way_);
  under_way_.reset();
}

result<> with_array(runtime& rt, std::uint64_t id, const std::function<void(array_core&)>& work) {
  array_table& table = rank_arrays::of(rt).table;
  const std::shared_lock guard{table.lock()};
  result<> status = attempt<void>([&] { work(table.at(id)); });
  table.on_their_way.fetch_sub(1);
  return status;
}

std::shared_ptr<void> watch_for_loss(actor_rank& host, std::function<void(const error&)> listener) {
  const auto watch = std::make_shared<loss_listener>(
      [listener = std::move(listener)](int, const error& cause) { listener(cause); });
  rank_arrays::of(host.face()).losses.add(watch);
  return watch;
}

}  // namespace odeon::detail
