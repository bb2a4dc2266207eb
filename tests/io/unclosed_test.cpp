// What the end of a job does with files, and with failures that nobody has heard of.

#include <caf/actor_registry.hpp>

#include "file/file_state.hpp"
#include "io/one_file.hpp"
#include "io/watched_storage.hpp"
#include "jobs/jobs.hpp"

namespace odeon::test {
namespace {

struct unclosed_file : one_file {
  using body = std::function<task<>(runtime&, io::file, io::blob<double>)>;

  /// Two ranks create "/u" with two elements, flush, run the body and return.
  result<int> leave_open(const body& work, const testing::cluster_options& job = {.ranks = 2}) {
    is_full = false;
    return try_job(job, [&](runtime& rt) -> task<> {
      const io::file_options options{.overwrite = true, .storage = &disk};
      const io::file file = co_await io::file::create(rt.world(), path, options);
      const io::blob<double> u = co_await file.create_blob<double>("/u", {2});
      co_await file.flush();
      co_await work(rt, file, u);
    });
  }

  void check_success(const result<int>& ended, const std::vector<double>& elements) const {
    BOOST_TEST(static_cast<bool>(ended), (ended ? "" : ended.error().what()));
    check_u({2}, elements);
  }

  bool is_full = false;
  watched_storage disk{[this](const watched_storage::change& next) {
    if (is_full && !next.data.empty()) throw error{errc::io_failure, "the disk is full"};
  }};
};

enum class loan : std::uint8_t { read, read_with_deadline, read_now, write };

task<> lend_own_variable(io::blob<double> u, loan how, std::weak_ptr<void>* watcher) {
  const auto own = std::make_shared<std::vector<double>>(2, 7);
  *watcher = own;
  const options patiently{.deadline = 1min};
  if (how == loan::read) co_await u.read({0}, {2}, *own);
  if (how == loan::read_with_deadline) co_await u.read({0}, {2}, *own, patiently);
  if (how == loan::read_now) co_await u.read_now({0}, {2}, *own);
  if (how == loan::write) co_await u.write({0}, {2}, borrow(*own));
}

/// Stands for a variable that is freed: what is read from it afterwards is -1.
struct spoil_at_end {
  ~spoil_at_end() { std::ranges::fill(lent, -1); }

  std::vector<double>& lent;
};

constexpr std::string_view unawaited_loan = "on rank 1: nothing waited for a write that borrows";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(unclosed_files, unclosed_file)

BOOST_AUTO_TEST_CASE(real_ranks_close_a_file_whose_handle_is_gone) {
  check_ending(run(odeon_run(2) + words{probe_path("io_probe"), "unclosed", path}), 0, "");
  check_u({3, 2}, counting(6));
  BOOST_TEST(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 1);
}

BOOST_AUTO_TEST_CASE(queued_writes_and_calls_are_made) {
  const auto ended = leave_open([](runtime& rt, io::file file, io::blob<double> u) -> task<> {
    u.write({rt.rank()}, {1}, counting(1, 5 + rt.rank()));
    static_cast<void>(file.set_attribute("/", "last", 1));
    co_return;
  });
  BOOST_TEST(static_cast<bool>(ended));
  check_holds(path, {"/@last=1", dataset_entry("/u", {2}, {5, 6})});
}

BOOST_AUTO_TEST_CASE(a_close_that_is_under_way_on_one_rank_is_met_by_the_other) {
  check_success(leave_open([](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                  u.write({rt.rank()}, {1}, counting(1, 3));
                  if (rt.rank() == 0) static_cast<void>(file.close());
                  co_return;
                }),
                {3, 3});
}

BOOST_AUTO_TEST_CASE(files_of_teams_close_in_any_order_and_so_does_one_that_is_still_opening) {
  simulate(3, [&](runtime& rt) -> task<> {
    for (int left_out = 0; left_out < 3; ++left_out) {
      const team pair = co_await rt.world().split(rt.rank() == left_out ? -1 : 0, -rt.rank());
      if (rt.rank() == left_out) continue;
      const std::string name = path + std::to_string(left_out);
      const io::file file = co_await io::file::create(pair, name);
      co_await file.set_attribute("/", "without", left_out);
    }
    static_cast<void>(io::file::create(rt.world(), path));
  });
  const words wanted{"/@without=0", "/@without=1", "/@without=2", ""};
  BOOST_TEST((describe({path + "0", path + "1", path + "2", path}) == wanted));
}

BOOST_AUTO_TEST_CASE(no_rank_dismisses_its_actors_before_the_files_of_other_teams_are_closed) {
  int changes = 0;
  watched_storage counted{[&](const watched_storage::change&) { ++changes; }};
  int at_return = 0;
  int at_dismissal = 0;
  simulate({.ranks = 3, .faults = {.delay = 1ms}}, [&](runtime& rt) -> task<> {
    const team others = co_await rt.world().split(rt.rank() == 0 ? -1 : 0, rt.rank());
    if (rt.rank() == 0) {
      const caf::actor idle = rt.system().spawn([]() -> caf::behavior { return {[](int) {}}; });
      idle->attach_functor([&] { at_dismissal = changes; });
      co_return rt.system().registry().put(caf::atom("idle"), idle);
    }
    const io::file_options options{.storage = &counted};
    const io::file file = co_await io::file::create(others, path, options);
    const io::blob<double> u = co_await file.create_blob<double>("/u", {2});
    u.write({others.rank()}, {1}, counting(1, rt.rank()));
    at_return = changes;
  });
  BOOST_TEST(at_return < changes);
  BOOST_TEST(at_dismissal == changes);
  check_u({2}, {1, 2});
}

BOOST_AUTO_TEST_CASE(an_exception_that_ends_the_files_agent_fails_the_job) {
  const auto ended = try_job({.ranks = 2}, [&](runtime& rt) -> task<> {
    auto opened = detail::make_future<io::detail::file_core>();
    io::detail::file_core::open(rt.world(), path, {}, true, std::move(opened.second));
    const io::detail::file_core core = co_await opened.first;
    if (rt.rank() == 0) co_return;
    // A call reports what its task throws. This one fails before it has a task.
    core.state().post("flush", detail::calling<void>([](const result<>&) {}),
                      [](io::detail::agent&) -> task<> { throw std::runtime_error{"no frame"}; });
  });
  check_error(ended, errc::exception, "work on \"" + path + "\": no frame");
}

BOOST_AUTO_TEST_CASE(a_queued_read_is_not_made) {
  std::vector<double> into(2, -1);
  check_success(leave_open([&](runtime&, io::file, io::blob<double> u) -> task<> {
                  u.read({0}, {2}, into);
                  co_return;
                }),
                {0, 0});
  BOOST_TEST((into == std::vector<double>(2, -1)));
}

BOOST_AUTO_TEST_CASE(a_write_that_borrows_must_have_been_waited_for) {
  const std::vector<double> lent{7, 7};
  for (const bool synchronizes : {false, true})
    check_error(leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                  if (rt.rank() == 1) u.write({0}, {2}, borrow(lent));
                  if (synchronizes) co_await file.synchronize();
                }),
                errc::misuse, unawaited_loan);
  check_success(leave_open([&](runtime&, io::file file, io::blob<double> u) -> task<> {
                  const io::ticket written = u.write({0}, {2}, borrow(lent));
                  co_await file.synchronize();
                  co_await written;
                }),
                lent);
}

BOOST_AUTO_TEST_CASE(a_call_that_nobody_awaits_does_not_write_what_app_had_lent) {
  using call = std::function<future<>(const io::file&)>;
  std::vector<double> lent;
  for (const call& last :
       {call{[](const io::file& file) { return file.close(); }},
        call{[](const io::file& file) { return file.flush(); }},
        call{[](const io::file& file) { return file.synchronize(); }},
        call{[](const io::file& file) { return file.close(options{.deadline = 1min}); }}}) {
    const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
      const spoil_at_end freed{lent};
      lent = {7, 7};
      if (rt.rank() == 1) u.write({0}, {2}, borrow(lent));
      const future<> unawaited = last(file);
      co_return;
    });
    check_error(ended, errc::misuse, unawaited_loan);
    check_u({2}, {0, 0});
  }
}

BOOST_AUTO_TEST_CASE(nor_does_a_close_that_is_dropped_while_app_goes_on) {
  std::vector<double> lent{7, 7};
  const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
    if (rt.rank() == 1) {
      const spoil_at_end freed{lent};
      u.write({0}, {2}, borrow(lent));
      static_cast<void>(file.close());
    } else {
      check_error(co_await file.close().result(), errc::misuse, unawaited_loan);
    }
    co_await rt.sleep(1s);
  });
  check_error(ended, errc::misuse, unawaited_loan);
  check_u({2}, {0, 0});
}

BOOST_AUTO_TEST_CASE(whenever_app_gives_up_a_close_no_freed_memory_is_committed) {
  words copies;
  words wanted;
  int failures = 0;
  for (duration wait = 1us; wait < 100ms; wait *= 4) {
    for (const bool times_out : {false, true}) {
      std::vector<double> lent{7, 7};
      const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double>) -> task<> {
        const io::blob<double> v = co_await file.create_blob<double>("/v", {2});
        if (rt.rank() == 0) {
          static_cast<void>(co_await file.close().result());
          co_return;
        }
        const spoil_at_end freed{lent};
        v.write({0}, {2}, borrow(lent));
        const future<> closing = file.close(options{.deadline = times_out ? wait : 1min});
        if (times_out) static_cast<void>(co_await closing.result());
        if (!times_out) co_await rt.sleep(wait);
      });
      words entries{dataset_entry("/u", {2}, {0, 0})};
      if (ended) entries.push_back(dataset_entry("/v", {2}, {7, 7}));
      if (!ended) check_error(ended, errc::misuse, unawaited_loan);
      failures += ended ? 0 : 1;
      wanted.push_back(description(entries));
      copies.push_back(path + std::to_string(copies.size()));
      std::filesystem::copy_file(path, copies.back());
    }
  }
  BOOST_TEST(describe(copies) == wanted, boost::test_tools::per_element());
  BOOST_TEST((failures > 0 && failures < std::ssize(copies)));
}

BOOST_AUTO_TEST_CASE(a_flush_that_nobody_awaits_is_no_wait_for_a_write_that_borrows) {
  const std::vector<double> lent{7, 7};
  for (const bool closes : {false, true}) {
    const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
      if (rt.rank() == 1) u.write({0}, {2}, borrow(lent));
      static_cast<void>(file.flush());
      co_await rt.sleep(1s);
      if (closes) co_await file.close();
    });
    closes ? check_success(ended, lent) : check_error(ended, errc::misuse, unawaited_loan);
  }
}

BOOST_AUTO_TEST_CASE(data_freed_after_such_a_flush_fails_the_job_and_harms_no_other_element) {
  std::vector<double> lent{7};
  const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
    if (rt.rank() == 1) {
      const spoil_at_end freed{lent};
      u.write({0}, {1}, borrow(lent));
    } else {
      u.write({1}, {1}, counting(1, 5));
    }
    static_cast<void>(file.flush());
    co_await rt.sleep(1s);
  });
  check_error(ended, errc::misuse, unawaited_loan);
  check_u({2}, {-1, 5});
}

BOOST_AUTO_TEST_CASE(a_ticket_or_a_callback_or_a_task_that_outlives_app_may_do_the_waiting) {
  const std::vector<double> lent{7, 7};
  check_success(leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                  const io::ticket written = u.write({0}, {2}, borrow(lent));
                  static_cast<void>(file.close());
                  co_await rt.sleep(1s);
                  co_await written;
                }),
                lent);
  check_success(leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                  u.write({0}, {2}, borrow(lent));
                  file.close(on(rt.master(), [](const result<>& closed) { closed.value(); }));
                  co_return;
                }),
                lent);
  const auto write_late = [](io::file file, io::blob<double> u) -> task<> {
    const std::vector<double> own(2, 7);
    u.write({0}, {2}, borrow(own));
    static_cast<void>(file.flush());
    co_await file.close();
  };
  check_success(leave_open([&](runtime&, io::file file, io::blob<double> u) -> task<> {
                  static_cast<void>(start(write_late(file, u)));
                  co_return;
                }),
                lent);
}

BOOST_AUTO_TEST_CASE(a_close_that_nobody_awaits_does_not_read_into_what_app_had_lent) {
  std::vector<double> into(2, -1);
  const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
    if (rt.rank() == 1) u.read({0}, {2}, into);
    static_cast<void>(file.close());
    co_return;
  });
  check_error(ended, errc::misuse, "on rank 1: nothing waited for a read");
  BOOST_TEST((into == std::vector<double>(2, -1)));
}

BOOST_AUTO_TEST_CASE(the_task_of_an_actor_that_has_ended_keeps_what_it_lent) {
  for (const loan how : {loan::read, loan::read_with_deadline, loan::read_now, loan::write}) {
    const auto ended = leave_open([how](runtime& rt, io::file file, io::blob<double> u) -> task<> {
      std::weak_ptr<void> lent;
      rt.system().spawn([&](caf::event_based_actor* self) {
        self->send(self, caf::get_atom_v);
        return caf::behavior{[&, self](caf::get_atom) {
          respond(self, lend_own_variable(u, how, &lent));
          self->quit();
        }};
      });
      co_await rt.sleep(1s);
      BOOST_TEST(lent.expired() == (how == loan::read_now));
      co_await file.flush();
      co_await rt.sleep(1s);
      BOOST_TEST(lent.expired());
    });
    check_success(ended, std::vector<double>(2, how == loan::write ? 7 : 0));
  }
}

BOOST_AUTO_TEST_CASE(an_actor_may_end_while_its_task_awaits_the_close) {
  const auto write_and_close = [](io::file file, io::blob<double> u) -> task<> {
    const std::vector<double> own(2, 7);
    u.write({0}, {2}, borrow(own));
    co_await file.close();
  };
  check_success(leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                  rt.system().spawn([=](caf::event_based_actor* self) {
                    self->send(self, caf::get_atom_v);
                    return caf::behavior{[=](caf::get_atom) {
                      respond(self, write_and_close(file, u));
                      self->quit();
                    }};
                  });
                  co_return;
                }),
                {7, 7});
}

BOOST_AUTO_TEST_CASE(a_failed_write_fails_the_job_unless_a_call_has_reported_it) {
  const auto write = [this](runtime& rt, const io::blob<double>& u) {
    is_full = true;
    u.write({rt.rank()}, {1}, counting(1, 1));
  };
  for (const bool synchronizes : {false, true}) {
    const auto ended = leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
      co_await rt.world().barrier();
      write(rt, u);
      if (synchronizes) co_await file.synchronize();
    });
    check_error(ended, errc::io_failure, "the disk is full");
    check_error(ended, errc::io_failure, path);
  }
  check_error(leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                co_await rt.world().barrier();
                write(rt, u);
                static_cast<void>(file.flush());
              }),
              errc::io_failure, "the disk is full");
  check_success(leave_open([&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
                  co_await rt.world().barrier();
                  write(rt, u);
                  check_error(co_await file.flush().result(), errc::io_failure, "is full");
                }),
                {0, 0});
}

BOOST_AUTO_TEST_CASE(a_refused_write_fails_the_job_unless_the_program_has_heard) {
  check_error(leave_open([](runtime& rt, io::file, io::blob<double> u) -> task<> {
                u.write({2 * rt.rank()}, {1}, counting(1, 4));
                co_return;
              }),
              errc::out_of_bounds, "nothing awaited the failed write on");
  check_error(leave_open([](runtime&, io::file file, io::blob<double> u) -> task<> {
                co_await file.close();
                u.write({0}, {1}, counting(1));
              }),
              errc::misuse, "the file is closed");
  check_success(leave_open([](runtime&, io::file file, io::blob<double> u) -> task<> {
                  u.write({2}, {1}, counting(1));
                  check_error(co_await file.synchronize().result(), errc::out_of_bounds, "fit");
                  const io::ticket refused = u.write({2}, {1}, counting(1));
                  check_error(co_await refused.result(), errc::out_of_bounds, "fit");
                  u.write({0}, {1}, counting(1, 8));
                }),
                {8, 0});
}

BOOST_AUTO_TEST_CASE(a_write_in_an_exit_handler_is_stored) {
  check_success(leave_open([](runtime& rt, io::file, io::blob<double> u) -> task<> {
                  const auto saver = [u](caf::event_based_actor* self) -> caf::behavior {
                    self->set_exit_handler([self, u](caf::exit_msg&) {
                      u.write({0}, {1}, counting(1, 8));
                      self->quit();
                    });
                    return {[](int) {}};
                  };
                  rt.system().registry().put(caf::atom("saver"), rt.system().spawn(saver));
                  co_return;
                }),
                {8, 0});
}

BOOST_AUTO_TEST_CASE(a_loss_fails_the_job_only_if_it_costs_writes) {
  for (const bool writes : {false, true}) {
    const auto ended = leave_open(
        [&](runtime& rt, io::file, io::blob<double> u) -> task<> {
          if (writes) u.write({0}, {1}, counting(1, 1));
          co_await rt.sleep(2s);
        },
        surviving(3, {death(2, 1s)}));
    writes ? check_error(ended, errc::peer_lost, "at the end of the job: close on")
           : check_success(ended, {0, 0});
  }
}

BOOST_AUTO_TEST_CASE(after_a_loss_every_error_names_the_call_that_the_user_made) {
  for (int moment = 0; moment < 40; ++moment) {
    const auto job = surviving(3, {death(moment % 3, 2ms + 7us * moment)});
    const auto ended = leave_open(
        [&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
          const auto check = [&](const auto& outcome, const char* call) {
            if (!outcome && outcome.error().code() == errc::shutdown) return;
            const std::string start = fmt::format("{} on \"{}\": lost rank ", call, path);
            check_error(outcome, errc::peer_lost, start);
          };
          for (result<> flushed; flushed;) {
            const io::ticket written = u.write({rt.rank() % 2}, {1}, counting(1));
            flushed = co_await file.flush().result();
            if (!flushed) check(flushed, "flush");
            if (const result<> own = co_await written.result(); !own) check(own, "write");
          }
          std::vector<double> one(1);
          check(co_await u.read_now({0}, {1}, one).result(), "read_now");
          check(co_await file.synchronize().result(), "synchronize");
          check(co_await file.create_blob<int>("/v", {1}).result(), "create_blob");
          check(co_await file.attribute<int>("/", "a").result(), "attribute");
          check(co_await file.close().result(), "close");
          check(co_await io::file::open(rt.world(), path).result(), "open");
          check(co_await io::file::create(rt.world(), path).result(), "create");
        },
        job);
    BOOST_TEST(static_cast<bool>(ended), (ended ? "" : ended.error().what()));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
