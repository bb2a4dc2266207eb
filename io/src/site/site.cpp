#include "site/site.hpp"

#include "site/mail.hpp"

namespace odeon::io::detail {

site::site(std::shared_ptr<file_state> shared, const team& ranks)
    : state{std::move(shared)}, support{ranks}, talk{ranks}, moves{ranks} {
  // An executor runs no callback once its tasks have ended, so none outlives the site.
  const odeon::detail::retained executor{&odeon::detail::this_executor()};
  losses_ = std::make_shared<odeon::detail::loss_listener>(
      [this, ranks, executor](int lost, const error& cause) {
        for (int member = 0; member < ranks.size(); ++member)
          if (ranks.world_rank(member) == lost) executor->post([this, cause] { break_off(cause); });
      });
  support.watch_losses(losses_);
}

task<fault> site::spread(const team& ranks, fault own) {
  const auto first = [](fault one, const fault& other) {
    one.add(other);
    return one;
  };
  const fault shared = co_await ranks.allreduce(own, first);
  note(shared);
  co_return shared;
}

void site::abort(const error& cause) {
  if (!ending) {
    report_broken_exchange(support, *state, cause);
    break_off(cause);
  }
  failure.add(fault_of(cause, true));
}

void site::break_off(const error& cause) {
  if (!ending) ending = cause;
  if (aggregator) mail_address{aggregator.address()}.send(abort_atom::value, cause);
}

void report_broken_exchange(const odeon::detail::io_support& support, const file_state& file,
                            const error& cause) {
  if (!odeon::detail::is_departure(cause))
    support.fail(file.failure_of("moving data", on_rank(file.who().rank, cause)));
}

}  // namespace odeon::io::detail
