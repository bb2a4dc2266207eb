#include "move/aggregator.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>

#include "move/contributor.hpp"
#include "move/window_reader.hpp"
#include "move/window_writer.hpp"

namespace odeon::io::detail {
namespace {

struct stage_order {
  std::shared_ptr<const stage> plan;
  completion<fault> done;
};

/// The state of the stage that is under way.
struct running_stage {
  running_stage(aggregator_state& here, stage_order&& order)
      : work{here, std::move(order.plan)}, done{std::move(order.done)} {
    if (work.plan->what == stage::kind::reads) {
      reader.emplace(work);
    } else {
      writer.emplace(work);
    }
  }

  void advance() {
    own.advance();
    if (writer) writer->advance();
    if (reader) reader->advance();
  }
  [[nodiscard]] bool is_done() const noexcept {
    return own.is_done() && (!writer || writer->is_done()) && (!reader || reader->is_done());
  }

  mover work;
  contributor own{work};
  std::optional<window_writer> writer;
  std::optional<window_reader> reader;
  completion<fault> done;
};

/// Throws `errc::malformed` if another rank's message is for a part that the aggregator lacks now.
template <class T>
T& expected(std::optional<T>& part) {
  if (!part) odeon::detail::reader::reject("a message does not fit the stage that is under way");
  return *part;
}

/// A handler notes what its message says. Then `advance` does whatever that has made possible.
class aggregator final : public caf::event_based_actor {
 public:
  aggregator(caf::actor_config& config, const site* opened)
      : event_based_actor{config},
        here_{std::make_unique<aggregator_state>(*opened, mail_address{address()})} {}

  [[nodiscard]] const char* name() const override { return "aggregator"; }

  caf::behavior make_behavior() override {
    arrivals_ = here_->channels.listen();
    return caf::message_handler{from_agent()}
        .or_else(from_channels())
        .or_else(for_stage())
        .or_else(from_finished_work());
  }

  void on_exit() override {
    arrivals_.cancel();
    stage_.reset();
    stopped_.reset();
    here_.reset();
    itself_ = nullptr;
  }

 private:
  caf::message_handler from_agent() {
    return {[this](stage_atom, const boxed<stage_order>& order) {
              stage_.emplace(*here_, std::move(*order));
              handle([] {});
            },
            [this](consult_atom, const boxed<metadata_query>& query) {
              if (failure_) return query->done(*failure_);
              handle([&] { here_->metadata.ask(std::move(*query)); });
            },
            [this](abort_atom, const boxed<error>& cause) { handle([&] { fail(*cause); }); },
            [this](stop_atom, const boxed<completion<void>>& done) {
              stopped_.emplace(std::move(*done));
              handle([] {});
            }};
  }

  caf::message_handler from_channels() {
    return {[this](acknowledged_atom, const boxed<acknowledgement>& sent) {
              handle([&] { here_->channels.on_acknowledged(*sent); });
            },
            [this](piece_atom, const boxed<arrival>& piece) {
              handle([&] { here_->channels.on_piece(*piece); });
            },
            [this](credit_atom, const boxed<arrival>& credit) {
              handle([&] { here_->channels.on_credit(*credit); });
            },
            [this](metadata_atom, const boxed<arrival>& message) {
              handle([&] { here_->metadata.on_message(*message); });
            }};
  }

  /// From the other ranks, about fragments.
  caf::message_handler for_stage() {
    return {[this](ask_atom, const boxed<arrival>& ask) -> caf::result<void> {
              // Its sender has finished planning before this rank.
              if (!stage_ && !failure_) return caf::skip();
              handle([&] { expected(stage_).own.on_ask(*ask); });
              return caf::unit;
            },
            [this](fragment_atom, const boxed<arrival>& fragment) {
              handle([&] { writer().on_fragment(fragment.value); });
            },
            [this](taken_atom, const boxed<arrival>& taken) {
              handle([&] { expected(stage_).own.on_taken(*taken); });
            },
            [this](read_request_atom, const boxed<arrival>& request) {
              handle([&] { reader().on_read_request(request.value); });
            },
            [this](elements_atom, const boxed<arrival>& elements) {
              handle([&] { expected(stage_).own.on_elements(*elements); });
            }};
  }

  caf::message_handler from_finished_work() {
    return {[this](written_atom, const boxed<work_report>& report) {
              settle(*report, [&] { writer().on_written(*report); });
            },
            [this](packed_atom, const boxed<work_report>& report) {
              settle(*report, [&] { writer().on_packed(*report); });
            },
            [this](fetched_atom, const boxed<work_report>& report) {
              settle(*report, [&] { reader().on_fetched(*report); });
            },
            [this](loaded_atom, const boxed<work_report>& report) {
              settle(*report, [&] { reader().on_loaded(*report); });
            },
            [this](moved_atom, const boxed<work_report>& report) { settle(*report, [] {}); },
            [this](copied_atom, const boxed<result<>>& outcome) {
              handle([&] {
                outcome->value();
                writer().on_copied();
              });
            },
            [this](served_atom, const boxed<result<metadata_reply>>& found) {
              handle([&] { here_->metadata.on_served(found->value()); });
            }};
  }

  window_writer& writer() { return expected(expected(stage_).writer); }
  window_reader& reader() { return expected(expected(stage_).reader); }

  template <class F>
  void settle(const work_report& report, F note) {
    expected(stage_).work.settle(report);
    handle(note);
  }

  /// After a failure, messages are dropped.
  template <class F>
  void handle(F note) {
    // A closing rank has freed what the program lent, such as the buffer of a read.
    if (!here_ || here_->support.host().stopping()) return;
    try {
      if (!failure_) note();
      if (!failure_) advance();
    } catch (...) {
      fail(odeon::detail::to_error(std::current_exception()));
    }
    conclude();
  }

  void advance() {
    here_->metadata.advance();
    if (stage_) stage_->advance();
  }

  void fail(const error& cause) {
    failure_ = cause;
    report_broken_exchange(here_->support, *here_->state, cause);
    here_->metadata.fail(cause);
  }

  /// Answers the agent, once what it waits for has happened.
  void conclude() {
    if (stage_ && stage_->work.is_idle() && (failure_ || stage_->is_done())) {
      completion<fault> done = std::move(stage_->done);
      const fault trouble = stage_->work.trouble;
      stage_.reset();
      failure_ ? done(*failure_) : done(trouble);
    }
    if (!stopped_ || stage_ || (!failure_ && !here_->channels.is_drained())) return;
    here_.reset();
    if (failure_) {
      // Other ranks may send until they hear of the loss, and a message that nobody takes would
      // fail the job. So the actor stays until the job ends.
      itself_ = this;
    } else {
      arrivals_.cancel();
      quit();
    }
    (*stopped_)({});
    stopped_.reset();
  }

  /// Null once it has stopped.
  std::unique_ptr<aggregator_state> here_;
  subscription arrivals_;
  std::optional<running_stage> stage_;
  std::optional<error> failure_;
  std::optional<completion<void>> stopped_;
  caf::actor itself_;
};

template <class T, class F>
future<T> call_aggregator(const site& here, caf::atom_value what, F message_with) {
  auto [outcome, done] = odeon::detail::make_future<T>();
  mail_address{here.aggregator.address()}.send(what, message_with(std::move(done)));
  return std::move(outcome);
}

}  // namespace

void start_aggregator(site& here) {
  here.aggregator = here.support.host().face().system().spawn<aggregator>(&std::as_const(here));
  if (here.ending) mail_address{here.aggregator.address()}.send(abort_atom::value, *here.ending);
}

future<fault> run_stage(const site& here, std::shared_ptr<const stage> plan) {
  return call_aggregator<fault>(here, stage_atom::value, [&](completion<fault> done) {
    return stage_order{std::move(plan), std::move(done)};
  });
}

future<metadata_reply> ask_owner(const site& here, metadata_request wanted) {
  return call_aggregator<metadata_reply>(
      here, consult_atom::value, [&](completion<metadata_reply> done) {
        return metadata_query{std::move(wanted), route::direct, std::move(done)};
      });
}

task<> stop_aggregator(site& here) {
  if (!here.aggregator) co_return;
  const future<> stopped =
      call_aggregator<void>(here, stop_atom::value, [](completion<void> done) { return done; });
  static_cast<void>(co_await stopped.result());
  here.aggregator = nullptr;
}

}  // namespace odeon::io::detail
