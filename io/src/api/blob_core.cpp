#include "odeon/io/detail/file/blob_core.hpp"

#include <algorithm>
#include <array>

#include "agent/agent.hpp"
#include "file/file_state.hpp"
#include "odeon/personas/detail/execution/executor.hpp"

namespace odeon::io::detail {
namespace {

const char* verb_name(verb what) noexcept {
  constexpr std::array names{"write", "write_same", "write_now", "read", "read_now"};
  return names[static_cast<std::size_t>(what)];
}

}  // namespace

blob_core::blob_core(std::shared_ptr<file_state> file, std::shared_ptr<dataset> whole)
    : file_{std::move(file)},
      dataset_{std::move(whole)},
      origin_{dims(dataset_->facts.most.size())},
      limit_{dataset_->facts.most},
      leads_{file_->who().is_first} {}

const std::string& blob_core::name() const noexcept {
  return dataset_->name;
}

extents blob_core::shape() const {
  extents seen{file_->shape_of(*dataset_)};
  for (std::size_t at = 0; at < seen.size(); ++at)
    seen[at] = std::min(limit_[at], std::max(seen[at], origin_[at]) - origin_[at]);
  return seen;
}

blob_core blob_core::region(const extents& start, const extents& count, bool leads) const {
  blob_core part = *this;
  part.leads_ = leads;
  bool fits = start.size() == limit_.size() && count.size() == limit_.size();
  for (std::size_t at = 0; fits && at < limit_.size(); ++at) {
    const std::uint64_t room = limit_[at] - start[at];
    fits = start[at] <= limit_[at] && (count[at] <= room || count[at] == unlimited);
    part.origin_[at] += start[at];
    part.limit_[at] = std::min(count[at], room);
  }
  if (fits) return part;
  const error cause{errc::out_of_bounds,
                    fmt::format("start {}, count {} does not fit in {}", to_string(start),
                                to_string(count), to_string(limit_))};
  throw file_->failure_of("region", about_dataset(name(), cause));
}

operation_info blob_core::about(verb what) const noexcept {
  return {file_->who().engine, verb_name(what)};
}

ticket blob_core::queue(verb what, const slab& where, operand&& data) const {
  return ticket{submit(what, where, data)};
}

ticket blob_core::queue_box(const extents& start, const extents& count, operand&& data) const {
  if (selection box; box.try_box(start, count, origin_, limit_, data.size)) {
    try {
      return ticket{file_->queue(dataset_, verb::write, box, data, leads_)};
    } catch (const error&) {
      // It is refused below, in the usual way.
    }
  }
  return queue(verb::write, {start, count}, std::move(data));
}

void blob_core::start(verb what, const slab& where, operand&& data, completion<void> done) const {
  // Once it has ended early, the program may reuse its memory.
  if (done->may_end_early()) {
    if (what == verb::read || what == verb::read_now)
      return read_aside(what, where, data, std::move(done));
    data.is_lent = data.owner != nullptr;
  }
  submit(what, where, data)->notify(std::move(done));
}

std::shared_ptr<landing> blob_core::submit(verb what, const slab& where,
                                           const operand& data) const {
  try {
    const selection chosen{where, origin_, limit_, data.size};
    std::shared_ptr<landing> later = file_->queue(dataset_, what, chosen, data, leads_);
    return later ? later : submit_alone(what, chosen, data);
  } catch (const error& cause) {
    const error refusal = about_dataset(name(), on_rank(file_->who().rank, cause));
    if (what != verb::write_now && what != verb::read_now)
      return file_->refuse(verb_name(what), refusal);
    return std::make_shared<landing>(file_->failure_of(verb_name(what), refusal));
  }
}

std::shared_ptr<landing> blob_core::submit_alone(verb what, const selection& chosen,
                                                 const operand& data) const {
  const auto own = std::make_shared<batch>();
  what == verb::read_now ? own->add_read(chosen, data) : own->add_write(chosen, data);
  const auto ended = std::make_shared<landing>();
  file_->post(verb_name(what),
              calling<void>([ended](const result<>& outcome) { ended->land(outcome); }),
              [own, target = dataset_](agent& self) { return self.move_alone(*target, own); });
  return ended;
}

void blob_core::read_aside(verb what, const slab& where, const operand& into,
                           completion<void> done) const {
  const auto chosen = odeon::detail::attempt<selection>(
      [&] { return selection{where, origin_, limit_, into.size}; });
  // It is refused in the usual way, and touches nothing.
  if (!chosen) return submit(what, where, into)->notify(std::move(done));
  const std::shared_ptr<std::byte[]> aside =
      std::make_unique_for_overwrite<std::byte[]>(chosen->elements() * size_of(into.type));
  auto deliver = [chosen = *chosen, aside, into, frames = odeon::detail::borrow_from_caller(),
                  done = std::move(done)](result<>&& outcome) mutable {
    if (outcome && done->claim())
      chosen.scatter(aside.get(), static_cast<std::byte*>(const_cast<void*>(into.elements)),
                     into.type);
    done(std::move(outcome));
  };
  submit(what, {where.start, where.count, where.stride, where.block},
         {aside.get(), chosen->elements(), into.type, true, aside})
      ->notify(calling<void>(std::move(deliver)));
}

}  // namespace odeon::io::detail
