#include "jobs/jobs.hpp"
#include "support/file_contents.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

outcome probe(const words& arguments, const words& settings = {}, int ranks = 2) {
  return run(odeon_run(ranks) + settings + words{probe_path("fault_probe")} + arguments);
}

/// Calls `check(settings)` for each transport, and for one and two workers.
template <class Check>
void in_every_setting(Check check) {
  for (const char* transport : {"shm", "ofi:tcp"})
    for (const char* workers : {"1", "2"})
      BOOST_TEST_CONTEXT(transport << " with " << workers << " workers") {
        check(words{"--transport", transport, "--workers", workers});
      }
}

void check_succeeds(const words& arguments, int ranks = 2) {
  in_every_setting(
      [&](const words& settings) { check_ending(probe(arguments, settings, ranks), 0, ""); });
}

/// On two workers, in each scheduler mode, which the situations get as their argument.
void check_in_every_mode(const std::string& situations, const char* transport = "shm",
                         int ranks = 2) {
  for (const char* mode : {"floating", "dedicated", "manual"})
    BOOST_TEST_CONTEXT(situations << " on " << transport << ", " << mode) {
      const words settings{"--transport", transport, "--workers", "2", "--scheduler", mode};
      check_ending(probe({situations, mode}, settings, ranks), 0, "");
    }
}

/// Each flood is at least 200 MB each way.
void check_bounded(const char* situation) {
  in_every_setting([&](const words& settings) {
    const outcome ended = probe({situation}, settings);
    check_ending(ended, 0, "");
    const words peaks = sorted_lines(ended.out);
    BOOST_TEST(peaks.size() == 2U);
#if defined(ODEON_SANITIZED)
    BOOST_TEST_MESSAGE("resident memory is not checked: the sanitizer keeps freed blocks");
#else
    for (const std::string& mebibytes : peaks) BOOST_TEST(std::stoi(mebibytes) <= 128);
#endif
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(bounded_memory)

BOOST_AUTO_TEST_CASE(a_receiver_stalls_under_a_flood) {
  check_bounded("stalled_receiver");
}

BOOST_AUTO_TEST_CASE(two_ranks_flood_each_other_with_10_mib_calls) {
  check_bounded("large_calls_both_ways");
}

BOOST_AUTO_TEST_CASE(an_answered_oversized_message_leaves_room_for_the_next) {
  check_ending(probe({"oversized_in_turn"}, {"--hard-limit", "4MiB"}), 0, "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(growing_memory)

BOOST_AUTO_TEST_CASE(ten_times_the_count_takes_at_most_half_as_much_again) {
  for (const auto& [situation, count] : {std::pair{"short_lived_actors", 50'000},
                                         {"timed_out_requests", 30'000},
                                         {"large_posts_that_suspend", 2'000},
                                         {"small_posts_that_suspend", 20'000},
                                         {"posts_to_a_local_actor", 5'000},
                                         {"posts_to_many_local_actors", 5'000},
                                         {"dists_of_new_teams", 20'000},
                                         {"posts_to_a_local_element", 5'000}}) {
    const auto peak_at = [situation = situation](int times) {
      const outcome ended = probe({situation, std::to_string(times)}, {"--workers", "1"});
      check_ending(ended, 0, "");
      return ended.status == 0 ? std::stol(ended.out) : 0;
    };
    const long few = peak_at(count);
#if defined(ODEON_SANITIZED)
    BOOST_TEST_MESSAGE(few << " KiB are not compared: the sanitizer keeps freed blocks");
#else
    const long many = peak_at(10 * count);
    BOOST_TEST(2 * many <= 3 * few, situation << ": " << few << " KiB, then " << many);
#endif
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(large_data)

BOOST_AUTO_TEST_CASE(no_rank_holds_a_second_copy) {
  for (const char* transport : {"shm", "tcp", "ofi:tcp"}) {
    const outcome ended = probe({"one_array"}, {"--transport", transport, "--workers", "1"});
    check_ending(ended, 0, "");
    const words growths = sorted_lines(ended.out);
    BOOST_TEST(growths.size() == 2U);
#if defined(ODEON_SANITIZED)
    BOOST_TEST_MESSAGE("resident memory is not checked: the sanitizer keeps freed blocks");
#else
    for (const std::string& mebibytes : growths) BOOST_TEST(std::stoi(mebibytes) < 80 + 32);
#endif
  }
}

BOOST_AUTO_TEST_CASE(a_drained_post_needs_nothing_more_of_its_sender) {
  for (const char* transport : {"shm", "tcp", "ofi:tcp"}) {
    const scratch_folder folder;
    const words settings{"--transport", transport, "--workers", "1"};
    check_ending(probe({"drained_post", folder.path().string()}, settings), 0, "");
  }
}

BOOST_AUTO_TEST_CASE(threads_lend_overlapping_memory) {
  for (const char* transport : {"shm", "tcp", "ofi:tcp"})
    check_in_every_mode("overlapping_loans", transport);
}

BOOST_AUTO_TEST_CASE(received_vectors_reuse_their_pages) {
  const outcome ended = probe({"steady_vectors"}, {"--workers", "1"});
  check_ending(ended, 0, "");
  const words faults = sorted_lines(ended.out);
  BOOST_TEST(faults.size() == 2U);
#if defined(ODEON_SANITIZED)
  BOOST_TEST_MESSAGE("page faults are not checked: the sanitizer has its own heap");
#else
  // The heap may still grow by a few vectors, as their order of allocation varies.
  for (const std::string& count : faults) BOOST_TEST(std::stol(count) < 20 * 2048 / 4);
#endif
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(own_threads)

BOOST_AUTO_TEST_CASE(a_scoped_actor_is_answered_though_it_blocks_the_only_worker) {
  for (const int ranks : {1, 2})
    for (const char* mode : {"floating", "dedicated", "manual"})
      check_ending(probe({"blocks_its_worker"}, {"--workers", "1", "--scheduler", mode}, ranks), 0,
                   "");
}

BOOST_AUTO_TEST_CASE(actors_may_block_on_scoped_actors_up_to_a_limit) {
  for (const char* workers : {"1", "2"})
    check_ending(probe({"actors_block_in_a_chain"}, {"--workers", workers}, 1), 0, "");
  check_failure(probe({"too_many_actors_block"}, {"--workers", "1"}, 1),
                "more than 256 actors are blocked at once");
}

BOOST_AUTO_TEST_CASE(batched_posts_leave_before_their_sender_blocks) {
  for (const char* workers : {"1", "2"})
    check_ending(probe({"blocks_after_a_burst_of_posts"}, {"--workers", workers}), 0, "");
}

BOOST_AUTO_TEST_CASE(one_that_is_blocked_for_nothing_is_a_deadlock) {
  const auto check = [](const char* situation, const words& settings, int ranks, int named) {
    check_failure(probe({situation}, settings, ranks),
                  "deadlock: every rank waits for something that cannot come\n  rank " +
                      std::to_string(named) + " waits for a message to a scoped_actor");
  };
  for (const char* mode : {"floating", "dedicated", "manual"})
    for (const char* workers : {"1", "2"})
      check("blocks_for_nothing", {"--workers", workers, "--scheduler", mode}, 2, 1);
  check("blocks_for_nothing", {"--workers", "1"}, 1, 0);
  check("an_actor_blocks_for_nothing", {"--workers", "1"}, 1, 0);
  check("all_block_for_nothing", {"--transport", "ofi:tcp"}, 3, 0);
}

BOOST_AUTO_TEST_CASE(actors_that_hold_each_other_back_finish_while_every_master_is_blocked) {
  const words limits{"--soft-limit", "64KiB", "--hard-limit", "1MiB"};
  check_ending(probe({"blocks_while_actors_hold_each_other_back"}, limits), 0, "");
}

BOOST_AUTO_TEST_CASE(one_that_waits_for_a_timeout_or_a_busy_rank_is_no_deadlock) {
  check_ending(probe({"blocks_for_long"}, {"--workers", "1"}), 0, "");
}

BOOST_AUTO_TEST_CASE(the_failure_of_an_actor_that_nobody_has_sent_to_fails_the_job) {
  for (const char* situation : {"detached_actor_throws_at_its_start", "blocking_actor_throws",
                                "detached_actor_answers_and_throws"})
    check_failure(probe({situation}, {}, 1), " ends: negative density");
  check_failure(probe({"blocking_class_throws"}, {}, 1), " ends: it has thrown an exception");
  check_failure(probe({"detached_actor_has_no_handler"}, {}, 1),
                " has no handler for the message (double)");
}

BOOST_AUTO_TEST_CASE(a_blocking_actor_loses_no_post_in_silence) {
  check_failure(probe({"blocking_actor_refuses"}, {}, 1), " has failed on a one-way message: ");
  check_failure(probe({"blocking_actor_skips"}, {}, 1), " has skipped the message (std::string)");
  check_failure(probe({"blocking_actor_refuses_anon_send"}, {}, 1),
                " has failed on a one-way message: ");
  check_failure(probe({"blocking_actor_misses_a_last_message"}, {}, 1),
                " has quit at the end of the job, before it took the message (int)");
}

BOOST_AUTO_TEST_CASE(a_blocking_actor_that_ends_fails_its_requests) {
  check_lines(probe({"blocking_actor_owes_answers"}, {}, 1), {"failed", "failed"});
}

BOOST_AUTO_TEST_CASE(a_child_that_throws_at_once_waits_for_its_monitor) {
  BOOST_TEST(probe({"children_that_throw_at_once_are_monitored"}, {}, 1).status == 0);
}

BOOST_AUTO_TEST_CASE(a_monitor_hears_a_blocking_actors_exception) {
  const outcome ended = probe({"blocking_actor_is_monitored"}, {}, 1);
  BOOST_TEST(ended.status == 0);
  BOOST_TEST(ended.out == "down\n");
}

BOOST_AUTO_TEST_CASE(a_detached_actor_that_ends_fails_its_requests) {
  check_ending(probe({"detached_actor_owes_an_answer"}, {}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(an_idle_detached_actor_hides_no_deadlock) {
  check_failure(probe({"deadlock_beside_a_detached_actor"}), "deadlock: every rank waits");
}

BOOST_AUTO_TEST_CASE(such_actors_quit_with_the_job_and_take_delegated_requests) {
  for (const char* situation : {"own_threads_are_dismissed", "delegates_to_a_detached_actor"})
    check_ending(probe({situation}, {}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(actors_stay_on_their_worker_while_it_joins_a_thread) {
  check_ending(probe({"joins_a_thread"}, {"--workers", "1"}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(quiesce_and_the_end_wait_for_detached_and_blocking_actors) {
  for (const char* situation : {"own_threads_and_quiesce", "own_threads_at_the_end"})
    check_lines(probe({situation}), {"both", "both"});
}

BOOST_AUTO_TEST_CASE(a_detached_actors_exception_fails_the_job) {
  check_failure(probe({"detached_actor_throws"}), "ends: negative density");
}

BOOST_AUTO_TEST_CASE(aout_can_be_redirected) {
  const scratch_folder folder;
  const std::string path = std::string{folder.path()} + "/lines";
  check_lines(probe({"redirects_aout", path}, {}, 1), {});
  BOOST_TEST(file_contents(path) == "a line\n");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(flooding_actors)

BOOST_AUTO_TEST_CASE(two_actors_flood_each_other) {
  check_bounded("small_messages_both_ways");
  check_bounded("large_messages_both_ways");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(stuck_jobs)

BOOST_AUTO_TEST_CASE(a_deadlock_names_the_waits) {
  in_every_setting([](const words& settings) {
    check_ending(probe({"deadlock"}, settings), 1,
                 "odeon: rank 0: deadlock: every rank waits for something that cannot come\n"
                 "  rank 0 waits for a promise that nothing will set\n"
                 "  rank 1 waits for rank 0 in barrier (collective number 0)\n");
  });
}

BOOST_AUTO_TEST_CASE(a_callback_waits_for_a_barrier) {
  check_failure(probe({"callback_waits"}), "rank 1: a post from rank 0 failed: wait() inside a");
}

BOOST_AUTO_TEST_CASE(an_actor_keeps_a_worker_after_every_app_has_returned) {
  for (const char* workers : {"1", "2"}) {
    const outcome ended =
        probe({"endless_handler"}, {"--exit-grace", "200ms", "--workers", workers});
    check_failure(ended, "rank 1: still busy 200ms after every app had returned");
    check_failure(ended, "'stubborn'");
  }
}

BOOST_AUTO_TEST_CASE(an_actor_ignores_the_order_to_quit) {
  for (const auto& [situation, state] :
       {std::pair{"stubborn_actor", "alive 0.2 s"}, {"blocked_actor", "busy 200ms"}}) {
    const outcome ended = probe({situation}, {"--exit-grace", "200ms", "--workers", "1"});
    check_failure(ended, std::string{"rank 1: still "} + state + " after the order to quit");
    check_failure(ended, ": actor ");
    check_failure(ended, "'stubborn'");
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(real_threads)

BOOST_AUTO_TEST_CASE(an_idle_rank_with_timers_sleeps) {
  check_succeeds({"idle_with_timers"});
}

BOOST_AUTO_TEST_CASE(a_worker_beside_a_busy_thread_sleeps_instead_of_yielding) {
  check_ending(probe({"shares_its_core"}, {"--workers", "1"}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(a_message_on_a_quiet_link_leaves_while_its_sender_computes) {
  in_every_setting([](const words& settings) {
    const scratch_folder folder;
    check_ending(probe({"sender_computes", folder.path()}, settings), 0, "");
  });
}

BOOST_AUTO_TEST_CASE(a_rank_that_leaves_a_barrier_has_let_the_others_go) {
  const scratch_folder folder;
  check_ending(probe({"computes_after_barrier", folder.path()}), 0, "");
}

BOOST_AUTO_TEST_CASE(timers_fire_beside_a_chain_of_short_lived_actors) {
  check_ending(probe({"spawn_chain"}, {"--workers", "1"}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(idle_and_sleeping_workers_steal) {
  for (const char* workers : {"2", "4"})
    check_ending(probe({"actors_are_stolen"}, {"--workers", workers}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(quiescence_is_never_early_and_no_wake_up_is_lost) {
  check_succeeds({"quiescence_under_stress"}, 3);
  check_ending(probe({"quiescence_under_stress"}, {"--workers", "2"}, 1), 0, "");
}

BOOST_AUTO_TEST_CASE(actors_quiesce_and_sleep_in_every_mode) {
  check_in_every_mode("idle_with_timers,quiescence_under_stress", "shm", 1);
}

BOOST_AUTO_TEST_CASE(an_outside_thread_is_no_deadlock) {
  check_succeeds({"outside_thread"});
}

BOOST_AUTO_TEST_SUITE_END()

// It also runs under ThreadSanitizer, which cannot see into CAF's library. So its few actors
// use nothing of CAF's but a message to themselves.
BOOST_AUTO_TEST_SUITE(contention)

BOOST_AUTO_TEST_CASE(a_persona_floats_between_threads) {
  check_in_every_mode("floating_persona");
}

BOOST_AUTO_TEST_CASE(no_wake_up_is_lost) {
  check_in_every_mode("sleep_and_wake");
  // One rank has a core for each worker, and so spins before it sleeps.
  check_in_every_mode("sleep_and_wake", "shm", 1);
}

BOOST_AUTO_TEST_CASE(a_deadline_a_stop_and_an_end_race) {
  check_in_every_mode("racing_ends", "shm", 1);
}

BOOST_AUTO_TEST_CASE(the_master_is_lent_and_comes_back) {
  check_in_every_mode("master_is_lent");
}

BOOST_AUTO_TEST_CASE(a_call_to_any_worker_passes_a_busy_master) {
  check_in_every_mode("busy_master");
}

BOOST_AUTO_TEST_CASE(the_mode_decides_who_schedules) {
  check_in_every_mode("who_schedules,tasks_wake_all_workers", "shm", 1);
}

BOOST_AUTO_TEST_CASE(senders_hand_over_to_whoever_holds_their_link) {
  check_in_every_mode("senders_share_a_link");
}

BOOST_AUTO_TEST_CASE(threads_drain_put_and_add) {
  check_in_every_mode("drained_thread,puts_from_threads,shared_counters", "shm", 3);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(one_sided)

BOOST_AUTO_TEST_CASE(threads_drain_put_and_add_over_libfabric) {
  check_in_every_mode("drained_thread,puts_from_threads,shared_counters", "ofi:tcp", 3);
}

BOOST_AUTO_TEST_CASE(reused_addresses_and_forks_do_no_harm) {
  check_succeeds({"reused_addresses"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(huge_messages)

BOOST_AUTO_TEST_CASE(flat_and_nested_messages_arrive_whole) {
  for (const char* situation : {"above_2_gib", "above_4_gib"})
    check_ending(probe({situation}), 0, "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
