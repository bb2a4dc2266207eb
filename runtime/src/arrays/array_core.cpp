#include "odeon/runtime/detail/arrays/array_core.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arrays/array_table.hpp"
#include "odeon/actors/detail/remote/envelope.hpp"
#include "odeon/actors/detail/scheduler/dice.hpp"
#include "odeon/runtime/detail/calls/remote_call.hpp"

namespace odeon::detail {
namespace {

std::string text_of(const array_index& at, const array_shape& shape) {
  if (shape.z != 1 || at.z != 0) return fmt::format("({}, {}, {})", at.x, at.y, at.z);
  return shape.y != 1 || at.y != 0 ? fmt::format("({}, {})", at.x, at.y) : std::to_string(at.x);
}

/// A record is the array's id, the element's number and an envelope.
struct element_mail {
  static bool invoke(call_site& site, reader& in) {
    const std::uint64_t id = in.read_size();
    const auto number = static_cast<std::int64_t>(in.read_size());
    if (number < 0) reader::reject("a message names no element");
    caf::mailbox_element_ptr message =
        read_envelope(in, *site.from.link, std::exchange(site.owed, 0));
    // For a closed array it vanishes, as for any actor that has ended.
    const result<> delivered = with_array(site.rt, id, [&](const array_core& array) {
      if (message)
        array.residents(number).front().element->actor().enqueue(std::move(message), nullptr);
    });
    if (!delivered && delivered.error().code() == errc::malformed) delivered.value();
    return true;
  }

  static inline const std::uint32_t kind = register_for_poller(&invoke, typeid(element_mail*));
};

}  // namespace

array_core::array_core(array_table& table, std::uint64_t id, const array_shape& shape,
                       placement_rule rule, element_kind kind)
    : table_{table}, id_{id}, shape_{shape}, rule_{std::move(rule)}, kind_{std::move(kind)} {}

actor_rank& array_core::host() const noexcept {
  return table_.host();
}

std::int64_t array_core::number_of(const array_index& at) const {
  if (!shape_.contains(at)) [[unlikely]]
    throw error{
        errc::out_of_bounds,
        fmt::format("there is no element {} in an array whose last is {}", text_of(at, shape_),
                    text_of(shape_.index_of(shape_.size() - 1), shape_))};
  return shape_.number_of(at);
}

std::string array_core::name_of(std::int64_t number) const {
  return "element " + text_of(shape_.index_of(number), shape_);
}

void array_core::check_inspectable() const {
  if (kind_.try_state == nullptr)
    throw error{errc::misuse, fmt::format("an element's state can move or be saved only if it has "
                                          "an inspect function, and {} has none",
                                          kind_.state_name)};
}

void array_core::check_open() const {
  table_.check_running();
  if (is_closed_) [[unlikely]]
    throw error{errc::misuse, "the array has been closed"};
}

int array_core::first_rank_of(std::int64_t number) const {
  return rule_(shape_.index_of(number), shape_, host().net().settings().size);
}

int array_core::rank_of(std::int64_t number) const {
  const auto found = displaced_.empty() ? displaced_.end() : displaced_.find(number);
  return found != displaced_.end() ? found->second : first_rank_of(number);
}

std::span<const resident> array_core::residents(std::int64_t number) const {
  if (number == every_element) return residents_;
  // A block needs no search.
  const auto guess =
      residents_.empty() ? 0 : static_cast<std::size_t>(number - residents_[0].number);
  if (guess < residents_.size() && residents_[guess].number == number)
    return {&residents_[guess], 1};
  const auto found = std::ranges::lower_bound(residents_, number, {}, &resident::number);
  if (found == residents_.end() || found->number != number)
    reader::reject("a message is for an element that is not on this rank");
  return {&*found, 1};
}

peer_link* array_core::route(std::int64_t number, caf::mailbox_element_ptr message,
                             bool may_refuse) {
  check_open();
  const int rank = rank_of(number);
  actor_rank& here = host();
  if (rank == here.rank()) {
    residents(number).front().element->actor().enqueue(std::move(message), nullptr);
    count_sent(true);
    return nullptr;
  }
  try {
    peer_link& link = here.net().to(rank);
    if (may_refuse && !link.credit().admits()) throw link.refusal();
    outgoing out{here.net(), link, lane::direct};
    out.write_size(id_);
    out.write_size(static_cast<std::uint64_t>(number));
    write_envelope(out, *message);
    out.send(kind_for(with_poller, element_mail::kind));
    count_sent(false);
    return &link;
  } catch (...) {
    throw name_failure("message", rank, to_error(std::current_exception()));
  }
}

future<> array_core::send(std::int64_t number, caf::mailbox_element_ptr message,
                          std::size_t posted_bytes) {
  const bool waits = posted_bytes != 0;
  peer_link* link = nullptr;
  try {
    const auto passing = table_.try_pass();
    if (!passing) [[unlikely]]
      return hold(number, std::move(message), waits);
    link = route(number, std::move(message), true);
    if (link == nullptr && waits)
      return host().pace(residents(number).front().element->actor(), posted_bytes);
  } catch (const error& cause) {
    if (waits || !is_departure(cause)) throw;
  }
  if (link == nullptr || link->credit().has_room()) return {};
  if (waits) return wait_for_room(host(), *link);
  host().hold_back_sender(*link);
  return {};
}

future<> array_core::hold(std::int64_t number, caf::mailbox_element_ptr message, bool waits) {
  future<> room;
  std::optional<completion<void>> done;
  if (waits && find_executor() != nullptr) {
    auto made = make_future<void>();
    room = std::move(made.first);
    done.emplace(std::move(made.second));
  }
  dispatch([self = shared_from_this(), number, message = std::move(message),
            done = std::move(done)]() mutable {
    const result<> sent = attempt<void>([&] { self->route(number, std::move(message), false); });
    if (done) return (*done)(result<>{sent});
    // Its sender has gone on, and nothing is dropped silently.
    if (!sent && !is_departure(sent.error())) self->host().engine().fail(sent.error());
  });
  return room;
}

void array_core::count_sent(bool has_arrived) noexcept {
  table_.sent.fetch_add(1);
  if (!has_arrived) table_.on_their_way.fetch_add(1);
}

array_traffic array_core::traffic() const noexcept {
  return {table_.sent.load(), table_.on_their_way.load()};
}

void array_core::dispatch(callback work) {
  table_.pass_or_hold(std::move(work));
}

void array_core::visit_all(std::span<const std::int64_t> numbers,
                           std::function<void(element_core&, std::size_t)> work,
                           completion<void> done) {
  struct round {
    ~round() { done(std::move(status)); }

    std::function<void(element_core&, std::size_t)> work;
    completion<void> done;
    std::mutex lock{};
    result<> status{};
  };
  const auto all = std::make_shared<round>(std::move(work), std::move(done));
  const auto note = [](round& ongoing, const result<>& status) {
    const std::lock_guard guard{ongoing.lock};
    if (ongoing.status) ongoing.status = status;
  };
  note(*all, attempt<void>([&] {
    const std::shared_lock guard{table_.lock()};
    check_open();
    for (std::size_t place = 0; place < numbers.size(); ++place) {
      if (rank_of(numbers[place]) != host().rank())
        throw error{errc::unavailable, name_of(numbers[place]) + " has moved meanwhile"};
      residents(numbers[place])
          .front()
          .element->visit([all, note, place](element_core& element, const result<>& status) {
            const result<> ended =
                status ? attempt<void>([&] { all->work(element, place); }) : status;
            if (ended) return;
            const element_seed& who = element.seed();
            note(*all, error{ended.error().code(),
                             who.array->name_of(who.number) + ": " + ended.error().what()});
          });
    }
  }));
}

std::pair<std::vector<std::int64_t>, std::uint64_t> array_core::census() const {
  const std::shared_lock guard{table_.lock()};
  std::vector<std::int64_t> numbers(residents_.size());
  std::ranges::transform(residents_, numbers.begin(), &resident::number);
  return {std::move(numbers), table_.changes()};
}

std::uint64_t array_core::moves() const {
  const std::shared_lock guard{table_.lock()};
  return table_.changes();
}

std::uint64_t array_core::populate() {
  const int ranks = host().net().settings().size;
  const int self = host().rank();
  std::uint64_t hash = 0;
  for (std::int64_t number = 0; number < shape_.size(); ++number) {
    const int rank = first_rank_of(number);
    if (rank < 0 || rank >= ranks)
      throw error{errc::invalid_argument, fmt::format("its rule puts {} on rank {}, in a job of {}",
                                                      name_of(number), rank, ranks)};
    hash = dice{hash, static_cast<std::uint64_t>(rank)}.roll();
    if (rank == self)
      residents_.push_back(kind_.spawn(host().engine().system(), {shared_from_this(), number, {}}));
  }
  return hash;
}

void array_core::expect(std::int64_t number, packed_state state) {
  if (number < 0 || number >= shape_.size()) reader::reject("a state belongs to no element");
  expected_.push_back(
      {shared_from_this(), number, std::make_shared<const packed_state>(std::move(state))});
}

void array_core::relocate(std::int64_t number, int rank) {
  if (rank == first_rank_of(number)) {
    displaced_.erase(number);
  } else {
    displaced_[number] = rank;
  }
}

std::vector<resident> array_core::settle(std::span<const std::int64_t> left) {
  std::erase_if(residents_, [&](const resident& each) {
    return std::ranges::binary_search(left, each.number);
  });
  std::ranges::sort(expected_, {}, &element_seed::number);
  std::vector<resident> arrived;
  arrived.reserve(expected_.size());
  for (element_seed& each : std::exchange(expected_, {}))
    arrived.push_back(kind_.spawn(host().engine().system(), std::move(each)));
  if (arrived.empty()) return arrived;
  std::vector<resident> all(residents_.size() + arrived.size());
  std::merge(std::move_iterator{residents_.begin()}, std::move_iterator{residents_.end()},
             arrived.begin(), arrived.end(), all.begin(),
             [](const resident& one, const resident& other) { return one.number < other.number; });
  residents_ = std::move(all);
  return arrived;
}

std::vector<resident> array_core::close() noexcept {
  is_closed_ = true;
  expected_.clear();
  return std::exchange(residents_, {});
}

}  // namespace odeon::detail
