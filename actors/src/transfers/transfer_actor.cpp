#include "transfers/transfer_actor.hpp"

#include "scheduler/scheduler.hpp"
#include "transfers/bulk_table.hpp"

namespace odeon::detail {

transfer_actor::~transfer_actor() {
  if (actor_ && !has_ended_) actor_->end();
}

std::shared_ptr<bulk_core> transfer_actor::launch_for_program(bool sends) {
  spawn();
  const auto made =
      std::make_shared<bulk_core>(table_.pool(), sends, link_->rank(), *actor_, progress_);
  core_ = made;
  send(transfer_start{});
  return made;
}

void transfer_actor::launch_for_frame(end_hook on_end) {
  on_end_ = std::move(on_end);
  spawn();
  send(transfer_start{});
}

void transfer_actor::spawn() {
  const auto on_runnable = [weak = weak_from_this()](parked_actor runnable) {
    if (const std::shared_ptr<transfer_actor> self = weak.lock())
      self->table_.hand_to_poller(
          [self, runnable = std::move(runnable)] { self->take_turns(runnable); });
  };
  const caf::message_handler shared{handler<transfer_start>([this](transfer_start) { on_start(); }),
                                    handler<transfer_break>([this](const transfer_break& news) {
                                      on_break(news.status.error());
                                    }),
                                    [this](caf::get_atom) { return progress_; }};
  actor_.emplace(table_.pool().system(), "transfer",
                 parked_actor::hooks{.on_runnable = on_runnable,
                                     .on_exit =
                                         [this] {
                                           if (!outcome_) or_reject([this] { on_exit(); });
                                         }},
                 handlers().or_else(shared));
}

void transfer_actor::pass(const bulk_note& note) const {
  using kind = bulk_note::kind;
  switch (note.what) {
    case kind::offer:
      return send(heard<kind::offer>{note});
    case kind::accept:
      return send(heard<kind::accept>{note});
    case kind::progress:
      return send(heard<kind::progress>{note});
    case kind::withdraw:
      return send(heard<kind::withdraw>{note});
    case kind::turn_down:
      return send(heard<kind::turn_down>{note});
  }
}

void transfer_actor::take_turns(const parked_actor& self) {
  if (has_ended_) return;
  for (bool is_runnable = true; is_runnable && !outcome_;) is_runnable = self.run_turn();
  if (!outcome_) return;
  has_ended_ = true;
  if (core_) {
    core_->finish(*outcome_);
  } else {
    self.end();
    or_reject([this] { std::exchange(on_end_, nullptr)(*outcome_); });
  }
  leave();
}

void transfer_actor::or_reject(const std::function<void()>& work) const {
  if (const result<> done = attempt<void>(work); !done)
    table_.pool().net().reject(*link_, done.error());
}

void transfer_actor::report(const bulk_progress& now) {
  progress_ = now;
  if (core_) core_->report(now);
}

}  // namespace odeon::detail
