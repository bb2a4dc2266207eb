#include "calls/placed_calls.hpp"

#include "calls/function_table.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

void placed_calls::take(peer_link& from, const qos::record& record, std::uint64_t cost) {
  const auto where = static_cast<odeon::place>(record.kind >> call_place_shift);
  if (!from.may().call) reader::reject("the peer may not call functions");
  const std::size_t index = (record.kind ^ kind_for(where, 0)) - first_function_record;
  if (index >= registered_functions().size())
    reader::reject("a call names no function of this program");
  if (where == with_poller) {
    message_engine& net = host_->net();
    call_site site{rt_, dists_, posts_, {.net = &net, .link = &from}, cost};
    reader in{record.body, &net.handles(), from.rank(), from.attached};
    if (!is_for_poller(index) || !registered_functions()[index](site, in))
      reader::reject("a record has the wrong place");
    return site.settle();
  }
  auto next = std::make_unique<call>();
  next->where = where;
  next->from = &from;
  next->function = registered_functions()[index];
  next->cost = cost;
  next->body = host_->net().endpoint().buffers().copy(record.body);
  next->attached = std::exchange(from.attached, {});
  dispatch(std::move(next));
}

void placed_calls::dispatch(std::unique_ptr<call> next) {
  const odeon::place where = next->where;
  callback work = [this, next = std::move(next)]() mutable { run(std::move(next)); };
  if (where == odeon::place::scheduler) {
    host_->scheduler_persona().core().post(std::move(work));
  } else {
    host_->submit(std::move(work));
  }
}

void placed_calls::run(std::unique_ptr<call> next) {
  const std::uint64_t retries = retries_.load();
  message_engine& net = host_->net();
  call_site site{rt_, dists_, posts_, {.net = &net, .link = next->from}, next->cost};
  reader in{next->body.view(), &net.handles(), next->from->rank(), next->attached};
  try {
    if (next->function(site, in)) return site.settle();
  } catch (...) {
    site.settle();
    return site.from.fail(std::current_exception());
  }
  if (host_->stopping()) return;
  host_->master().post([this, retries, next = std::move(next)]() mutable {
    if (retries != retries_.load()) return dispatch(std::move(next));
    if (next->from->is_lost()) return;
    waiting_.push_back(std::move(next));
    waiting_count_.store(waiting_.size());
  });
}

void placed_calls::forget(const peer_link& lost) {
  std::erase_if(waiting_, [&](const std::unique_ptr<call>& each) { return each->from == &lost; });
  waiting_count_.store(waiting_.size());
}

void placed_calls::retry() {
  retries_.fetch_add(1);
  for (std::unique_ptr<call>& each : std::exchange(waiting_, {})) dispatch(std::move(each));
  waiting_count_.store(0);
}

}  // namespace odeon::detail
