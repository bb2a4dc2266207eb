#include <fstream>

#include "io/h5py.hpp"
#include "io/watched_storage.hpp"
#include "odeon/containers.hpp"
#include "support/file_contents.hpp"
#include "support/scratch_folder.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

struct note {
  std::int64_t value = 0;
  std::string text;
};

template <class Inspector>
auto inspect(Inspector& visit, note& it) {
  return visit(it.value, it.text);
}

ODEON_MESSAGE(note, "test.note")

caf::behavior keep_note(element<note>* self) {
  const std::int64_t number = self->array().shape().number_of(self->index());
  return {[=](caf::put_atom, int step) {
            self->state = {step + number, std::string(static_cast<std::size_t>(number), 'x')};
          },
          [=](caf::get_atom) {
            const bool is_whole =
                std::ssize(self->state.text) == (self->state.value == 0 ? 0 : number);
            return is_whole ? self->state.value : -1'000'000;
          },
          [=](caf::close_atom) { self->quit(); }};
}

/// The sum of all states is 0, but for the tokens that are on their way. They go by index, or by
/// handle once the element has been given one.
caf::behavior pass_tokens(element<int>* self, duration pause) {
  const auto next = std::make_shared<caf::actor_addr>();
  self->delayed_send(self, pause, caf::tick_atom_v);
  return {[=](caf::tick_atom) {
            --self->state;
            if (const auto handle = caf::actor_cast<caf::actor>(*next)) {
              self->send(handle, caf::add_atom_v);
            } else {
              self->array().send(self, (self->index().x + 1) % 3, caf::add_atom_v);
            }
            self->delayed_send(self, pause, caf::tick_atom_v);
          },
          [=](caf::open_atom) { return caf::actor_cast<caf::actor>(self); },
          [=](const caf::actor& handle) { *next = handle.address(); },
          [=](caf::add_atom) { ++self->state; }, [=](caf::get_atom) { return self->state; }};
}

/// Answers `get_atom` only when it is sent `ok_atom`.
caf::behavior answer_later(element<int>* self) {
  const auto held = std::make_shared<caf::response_promise>();
  return {[=](caf::open_atom) { return caf::actor_cast<caf::actor>(self); },
          [=](int value) { return std::exchange(self->state, value); },
          [=](caf::get_atom) { return *held = self->make_response_promise(); },
          [=](caf::ok_atom) { held->deliver(self->state); }};
}

struct notebook {
  notebook(runtime& rt, const actor_array& elements, const std::string& path,
           io::storage* where = nullptr)
      : notes{elements}, step{rt.world(), 0}, saved{rt, path, "notes", {.storage = where}} {
    saved.add("notes", notes);
    saved.add("step", step);
  }

  /// The messages are still on their way when the save begins.
  task<> save(runtime& rt, int new_step) {
    *step = new_step;
    for (std::int64_t number = rt.rank(); number < 12; number += rt.size())
      co_await notes.post(notes.shape().index_of(number), caf::put_atom_v, new_step);
    co_await saved.save();
  }

  /// The step that all of it is at.
  [[nodiscard]] task<int> checked_step() const {
    const auto sum = co_await notes.reduce<std::int64_t>(std::plus<>{}, caf::get_atom_v);
    BOOST_TEST(sum == (*step == 0 ? 0 : 12 * *step + 66));
    co_return *step;
  }

  actor_array notes;
  dist<int> step;
  io::checkpoint saved;
};

future<actor_array> notes_on(runtime& rt, const placement_rule& rule = by_block) {
  return actor_array::create<note>(rt, {3, 4}, rule, keep_note);
}

void save_step(const std::string& path, int ranks, int step) {
  simulate(ranks, [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt), path};
    co_await book.notes.migrate({0, rt.rank() % 4}, rt.size() - 1);
    co_await book.save(rt, step);
  });
}

/// The step in the file, 0 if there is none, or why it is refused. All ranks agree, and a refusal
/// changes nothing.
result<int> restored_step(const std::string& path, int ranks) {
  std::vector<result<int>> all;
  simulate(ranks, [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt, by_hash), path};
    const future<bool> restoring = start(book.saved.restore());
    const result<bool> found = co_await restoring.result();
    const int step = co_await book.checked_step();
    BOOST_TEST((found && *found) == (step != 0));
    all.push_back(found ? result<int>{step} : found.error());
  });
  const auto text_of = [](const result<int>& each) {
    return each ? std::to_string(*each) : each.error().what();
  };
  for (const result<int>& each : all) BOOST_TEST(text_of(each) == text_of(all[0]));
  return all.at(0);
}

task<> check_refusal(task<bool> restoring, errc code, std::string part) {
  const future<bool> started = start(std::move(restoring));
  check_error(co_await started.result(), code, part);
}

task<result<>> outcome_of(task<> work) {
  const future<> started = start(std::move(work));
  co_return co_await started.result();
}

struct in_a_folder {
  [[nodiscard]] std::string contents() const { return file_contents(path); }

  scratch_folder folder;
  std::string path = folder.path() / "notes.h5";
};

/// Three ranks repeat `step`, and `delay` into that one dies, which `seed` picks. The other two
/// must be told of the loss and form a team.
void check_regrouping(const std::string& path, int seed, duration delay,
                      const std::function<task<>(runtime&, notebook&)>& step) {
  const auto options =
      surviving(3, {death(seed % 3, 1ms + delay)}, static_cast<std::uint64_t>(seed));
  int regrouped = 0;
  simulate(options, [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt), path};
    co_await rt.sleep(time_point{1ms} - rt.now());
    result<> outcome;
    while (outcome) {
      const future<> stepping = start(step(rt, book));
      outcome = co_await stepping.result();
    }
    if (outcome.error().code() == errc::shutdown) co_return;
    check_error(outcome, errc::peer_lost, "lost");
    const char* const loss = contains(outcome.error().what(), "lost rank") ? "lost rank" : "a rank";
    // Only `post` is another call of the user's.
    if (contains(outcome.error().what(), "checkpoint"))
      check_error(outcome, errc::peer_lost, "of the checkpoint \"" + path + "\": " + loss);
    const team alive = co_await rt.world().shrink();
    regrouped += alive.size() == 2 ? 1 : 0;
  });
  BOOST_TEST(regrouped == 2, "seed " << seed);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, in_a_folder)

BOOST_AUTO_TEST_CASE(any_number_of_ranks_restores_what_any_other_saved) {
  BOOST_TEST(restored_step(path, 2).value() == 0);
  for (const int writers : {1, 3, 14}) {
    save_step(path, writers, writers);
    for (const int readers : {1, 2, 5, 14})
      BOOST_TEST(restored_step(path, readers).value() == writers);
  }
  BOOST_TEST(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 1);
  BOOST_TEST(contains(describe({path})[0], "parts/notes/table"));
}

BOOST_AUTO_TEST_CASE(formats_1_and_2_are_read_and_a_later_one_is_refused) {
  for (const char* format : {"1", "2"}) {
    BOOST_TEST_REQUIRE(run(python("make_checkpoint.py") + words{path, format}).status == 0);
    BOOST_TEST(restored_step(path, 3).value() == 100);
  }
  BOOST_TEST_REQUIRE(run(python("make_checkpoint.py") + words{path, "3"}).status == 0);
  check_error(restored_step(path, 3), errc::refused,
              "it has format 3, and this release reads up to format 2");
}

BOOST_AUTO_TEST_CASE(the_end_of_the_job_waits_for_a_save_that_outlives_all_that_it_saves) {
  const auto save_and_leave = [&](runtime& rt, io::storage* where) -> task<> {
    notebook book{rt, co_await notes_on(rt), path, where};
    *book.step = 9;
    if (rt.rank() == 0) co_await book.notes.broadcast(caf::put_atom_v, 9);
    static_cast<void>(start(book.saved.save()));
  };
  watched_storage broken{[](const auto&) { throw error{errc::io_failure, "the disk has gone"}; }};
  check_error(try_job({.ranks = 3}, [&](runtime& rt) { return save_and_leave(rt, &broken); }),
              errc::io_failure, "the disk has gone");
  simulate(3, [&](runtime& rt) { return save_and_leave(rt, nullptr); });
  BOOST_TEST(restored_step(path, 2).value() == 9);
}

BOOST_AUTO_TEST_CASE(a_save_that_never_runs_fails_the_job) {
  const auto forgetful = [&](runtime& rt) -> task<> {
    io::checkpoint saved{rt, path, ""};
    static_cast<void>(saved.save());
    co_return;
  };
  check_error(try_job({.ranks = 2}, forgetful), errc::misuse, path + "\": it never ran");
}

BOOST_AUTO_TEST_CASE(a_dist_whose_ranks_differ_needs_as_many_ranks) {
  for (int job = 0; const int ranks : {3, 3, 2})
    simulate(ranks, [&, is_first = job++ == 0](runtime& rt) -> task<> {
      const auto size = static_cast<std::size_t>(rt.rank());
      dist<std::vector<double>> own{rt.world(), std::vector<double>(is_first ? size : 9, 0.5)};
      io::checkpoint saved{rt, path, ""};
      saved.add("own", own);
      if (is_first) co_return co_await saved.save();
      if (rt.size() == 2)
        co_return co_await check_refusal(saved.restore(), errc::refused,
                                         "own differs between its 3 ranks, and this job has 2");
      BOOST_TEST(co_await saved.restore());
      BOOST_TEST(*own == std::vector<double>(size, 0.5));
    });
}

BOOST_AUTO_TEST_CASE(another_programs_file_is_refused_and_kept) {
  save_step(path, 2, 7);
  const std::string before = contents();
  simulate(2, [&](runtime& rt) -> task<> {
    io::checkpoint other{rt, path, "other"};
    co_await check_refusal(other.restore(), errc::refused,
                           R"(from the program "notes", and this is "other")");
    check_error(co_await outcome_of(other.save()), errc::refused, "from the program");

    dist<double> step{rt.world(), 0};
    io::checkpoint retyped{rt, path, "notes"};
    retyped.add("step", step);
    co_await check_refusal(retyped.restore(), errc::refused,
                           R"("int", and this program's the "dist" of "double")");
    io::checkpoint renamed{rt, path, "notes"};
    renamed.add("time", step);
    co_await check_refusal(renamed.restore(), errc::refused, "nothing with the name time");
    check_throws([&] { renamed.add("time", step); }, errc::already_exists, "time");
    check_throws([&] { renamed.add("a/b", step); }, errc::invalid_argument, "a/b");
    io::checkpoint resized{rt, path, "notes"};
    resized.add("notes", co_await actor_array::create<note>(rt, 12, by_block, keep_note));
    co_await check_refusal(resized.restore(), errc::refused,
                           "3 by 4 by 1 elements, and this program's 12 by 1 by 1");

    const std::string plain = folder.path() / "plain.h5";
    const io::file made = co_await io::file::create(rt.world(), plain);
    co_await made.close();
    io::checkpoint none{rt, plain, "notes"};
    co_await check_refusal(none.restore(), errc::refused, "no checkpoint");
    io::checkpoint text{rt, folder.write("text", "precious"), "notes"};
    check_error(co_await outcome_of(text.save()), errc::refused, "HDF5");
  });
  BOOST_TEST(contents() == before);
  BOOST_TEST(std::filesystem::file_size(folder.path() / "text") == 8U);
}

BOOST_AUTO_TEST_CASE(what_cannot_be_saved_is_named_on_every_rank) {
  save_step(path, 2, 7);
  simulate(3, [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt), path};
    if (rt.rank() == 0) co_await book.notes.post({2, 3}, caf::close_atom_v);
    check_error(co_await outcome_of(book.saved.save()), errc::actor_error,
                "element (2, 3): it has ended");
    dist<caf::actor> handle{rt.world(), rt.scheduler().actor()};
    io::checkpoint saved{rt, path, "notes"};
    saved.add("handle", handle);
    check_error(co_await outcome_of(saved.save()), errc::misuse, "handle: ");
  });
  BOOST_TEST(restored_step(path, 2).value() == 7);
}

BOOST_AUTO_TEST_CASE(a_promise_that_an_element_holds_stops_its_move_but_no_save) {
  simulate(2, [&](runtime& rt) -> task<> {
    const actor_array all = co_await actor_array::create<int>(rt, 2, by_block, answer_later);
    const int other = 1 - rt.rank();
    const auto handle = co_await all.request<caf::actor>(other, caf::open_atom_v);
    co_await all.request(other, 7);
    const future<int> answer = rt.request<int>(handle, caf::get_atom_v);
    io::checkpoint saved{rt, path, "promises"};
    saved.add("all", all);
    co_await saved.save();
    check_error(co_await all.migrate(other, rt.rank()).result(), errc::unavailable,
                "it owes an answer");
    co_await all.request(other, 8);
    co_await rt.post(handle, caf::ok_atom_v);
    BOOST_TEST(co_await answer == 8);
    co_await saved.restore();
    BOOST_TEST(co_await all.request<int>(other, 0) == 7);
  });
}

BOOST_AUTO_TEST_CASE(an_element_that_cannot_be_restored_leaves_all_as_it_was) {
  save_step(path, 2, 7);
  simulate(2, [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt), path};
    if (rt.rank() == 0) co_await book.notes.post({2, 3}, caf::close_atom_v);
    co_await check_refusal(book.saved.restore(), errc::actor_error, "it has ended");
    BOOST_TEST(*book.step == 0);
    BOOST_TEST(co_await book.notes.request<std::int64_t>({0, 1}, caf::get_atom_v) == 0);
  });
}

BOOST_AUTO_TEST_CASE(what_timers_set_going_is_saved_whole_or_not_at_all) {
  std::array<int, 2> saves{};
  for (std::uint64_t run = 0; run < 80; ++run)
    simulate({.ranks = 3, .seed = run % 40, .jitter = 8us}, [&](runtime& rt) -> task<> {
      const std::uint64_t seed = run % 40;
      const bool by_handle = run >= 40;
      const duration pause = 200us + 10us * static_cast<int>(seed);
      const actor_array live =
          co_await actor_array::create<int>(rt, 3, by_cycle, pass_tokens, pause);
      const auto next = co_await live.request<caf::actor>((rt.rank() + 1) % 3, caf::open_atom_v);
      if (by_handle) co_await live.request(rt.rank(), next);
      io::checkpoint saved{rt, path, "tokens"};
      saved.add("tokens", live);
      co_await rt.sleep(pause * static_cast<int>(seed % 10) / 10);
      const result<> outcome = co_await outcome_of(saved.save());
      co_await live.close();
      if (!outcome) co_return check_error(outcome, errc::unavailable, "no quiet moment");
      const actor_array still =
          co_await actor_array::create<int>(rt, 3, by_cycle, pass_tokens, duration{1h});
      io::checkpoint read{rt, path, "tokens"};
      read.add("tokens", still);
      co_await read.restore();
      BOOST_TEST(co_await still.reduce<int>(std::plus<>{}, caf::get_atom_v) == 0);
      ++saves[by_handle ? 1 : 0];
    });
  BOOST_TEST(saves[0] > 30);
  BOOST_TEST(saves[1] > 30);
}

BOOST_AUTO_TEST_CASE(a_damaged_file_is_refused_unless_the_damage_is_to_nothing) {
  save_step(path, 2, 7);
  const std::string whole = contents();
  int refused = 0;
  int by_checksum = 0;
  for (std::size_t place = 0; place < whole.size(); place += whole[place] == 0 ? 7U : 1U) {
    std::string damaged = whole;
    damaged[place] = static_cast<char>(damaged[place] ^ 1 << place % 8);
    const result<int> step = restored_step(folder.write("damaged.h5", damaged), 2);
    BOOST_TEST((!step || *step == 7), "byte " << place);
    refused += step ? 0 : 1;
    by_checksum += !step && contains(step.error().what(), "it is damaged: element") ? 1 : 0;
  }
  BOOST_TEST((refused > by_checksum && by_checksum > 20));
  for (const std::size_t size :
       {std::size_t{0}, std::size_t{100}, whole.size() / 2, whole.size() - 1})
    BOOST_TEST(!restored_step(folder.write("short.h5", whole.substr(0, size)), 2));
}

/// From some change of the disk on, either every one fails, as after a kill, or that one alone.
BOOST_AUTO_TEST_CASE(a_crash_or_a_failed_write_at_any_point_leaves_the_old_one_or_the_new) {
  for (const bool is_crash : {true, false}) {
    int changes = 0;
    for (int allowed = 0; changes >= allowed; ++allowed) {
      save_step(path, 2, 1);
      changes = 0;
      bool was_replaced = false;
      bool is_synced = false;
      watched_storage disk{[&](const watched_storage::change& next) {
        using enum watched_storage::change::kind;
        if (++changes > allowed && (is_crash || changes == allowed + 1))
          throw error{errc::io_failure, "the disk has gone"};
        if (next.what == write || next.what == sync) is_synced = next.what == sync;
        if (next.what != rename || next.new_path != path) return;
        BOOST_TEST(is_synced);
        was_replaced = true;
      }};
      simulate(3, [&](runtime& rt) -> task<> {
        notebook book{rt, co_await notes_on(rt), path, &disk};
        const result<> saved = co_await outcome_of(book.save(rt, 2));
        BOOST_TEST((!saved || was_replaced));
      });
      BOOST_TEST(restored_step(path, 2).value() == (was_replaced ? 2 : 1), "change " << allowed);
    }
    BOOST_TEST(changes > 10);
    BOOST_TEST(restored_step(path, 2).value() == 2);
  }
}

BOOST_AUTO_TEST_CASE(it_does_not_wait_for_a_survivor_that_has_given_up) {
  const scratch_folder folder;
  const auto options = surviving(3, {death(0, 10ms)});
  for (const bool saves : {true, false})
    simulate(options, [&](runtime& rt) -> task<> {
      notebook book{rt, co_await notes_on(rt), folder.path() / "notes.h5"};
      if (rt.rank() != 1) co_return co_await rt.sleep(1s);
      if (!saves)
        co_return co_await check_refusal(book.saved.restore(), errc::peer_lost, "lost rank 0");
      const future<> saving = start(book.saved.save());
      check_error(co_await saving.result(), errc::peer_lost, "lost rank 0");
    });
}

BOOST_AUTO_TEST_CASE(survivors_regroup_after_a_death_at_any_moment_of_saving) {
  duration two_saves{};
  const scratch_folder unharmed;
  simulate(surviving(3), [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt), unharmed.path() / "notes.h5"};
    const time_point begun = rt.now();
    for (int step = 1; step <= 2; ++step) co_await book.save(rt, step);
    two_saves = rt.now() - begun;
  });

  constexpr int moments = 90;
  int whole_saves = 0;
  for (int moment = 0; moment < moments; ++moment) {
    const scratch_folder folder;
    check_regrouping(folder.path() / "notes.h5", moment, two_saves * moment / moments,
                     [&](runtime& rt, notebook& book) -> task<> {
                       co_await book.save(rt, *book.step + 1);
                       ++whole_saves;
                     });
  }
  BOOST_TEST(whole_saves > 0, "the deaths must span a whole save");
}

// Under a sanitizer, this also finds a read that lands in the dead rank's freed memory.
BOOST_AUTO_TEST_CASE(survivors_regroup_after_a_death_at_any_moment_of_restoring) {
  duration two_restores{};
  const scratch_folder folder;
  const std::string path = folder.path() / "notes.h5";
  simulate(surviving(3), [&](runtime& rt) -> task<> {
    notebook book{rt, co_await notes_on(rt), path};
    co_await book.save(rt, 1);
    const time_point begun = rt.now();
    co_await book.saved.restore();
    two_restores = 2 * (rt.now() - begun);
  });

  constexpr int moments = 120;
  int whole_restores = 0;
  for (int moment = 0; moment < moments; ++moment)
    check_regrouping(path, moment, two_restores * moment / moments,
                     [&](runtime&, notebook& book) -> task<> {
                       co_await book.saved.restore();
                       whole_restores += *book.step == 1 ? 1 : 0;
                     });
  BOOST_TEST(whole_restores > 0, "the deaths must span a whole restore");
}

BOOST_AUTO_TEST_CASE(containers_are_restored_on_any_number_of_ranks) {
  const scratch_folder folder;
  const std::string path = folder.path() / "containers.h5";
  constexpr int count = 300;
  for (bool is_first = true; const int ranks : {3, 3, 1, 7, 2}) {
    simulate(ranks, [&](runtime& rt) -> task<> {
      const dist_map<std::string, note> notes{rt};
      const dist_set<int> numbers{rt};
      const dist_bag<double> halves{rt};
      io::checkpoint saved{rt, path, "containers"};
      saved.add("notes", notes);
      saved.add("numbers", numbers);
      saved.add("halves", halves);
      // What is there before a restore must go.
      for (int each = rt.rank(); each < (is_first ? count : count + 50); each += rt.size()) {
        const note written{is_first ? each : -1, "text"};
        co_await notes.insert(std::to_string(each), written);
        co_await numbers.insert(each);
        co_await halves.insert(each / 2.0);
      }
      BOOST_TEST(co_await saved.restore() == !is_first);
      BOOST_TEST(co_await notes.size() == std::size_t{count});
      BOOST_TEST(co_await numbers.size() == std::size_t{count});
      double sum = 0;
      const auto add = [&](double half) { sum += half; };
      co_await halves.for_each(add);
      BOOST_TEST(co_await rt.world().allreduce(sum, ops::sum) == count * (count - 1) / 4.0);
      const std::vector<std::string> keys{"299", "300"};
      const std::vector<std::optional<note>> found = co_await notes.find(keys);
      BOOST_TEST((found.at(0) && found[0]->value == 299 && found[0]->text == "text" && !found[1]));
      co_await saved.save();
    });
    is_first = false;
  }
  simulate(2, [&](runtime& rt) -> task<> {
    const dist_bag<int> numbers{rt};
    io::checkpoint saved{rt, path, "containers"};
    saved.add("numbers", numbers);
    check_error(co_await start(saved.restore()).result(), errc::refused, "is the \"set\" of");
    const dist_bag<int> own{rt, co_await rt.world().split(rt.rank(), 0)};
    check_throws([&] { saved.add("own", own); }, errc::invalid_argument, "that every rank has");
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
