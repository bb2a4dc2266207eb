// What the user is told when a script is wrong, or fails.

#include <pugixml.hpp>

#include "scripts.hpp"
#include "support/paths.hpp"

namespace odeon::test {

BOOST_FIXTURE_TEST_SUITE(mistakes, one_script)

BOOST_AUTO_TEST_CASE(each_names_its_file_and_line) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"local x = = 1", "unexpected symbol"},
      {"cluster { rank = 2 }", "cluster has no option \"rank\"; it has jitter, network, ranks,"},
      {"cluster { network = 'udp' }", "must be one of datagram, reliable"},
      {"cluster { ranks = 5000 }", "from 1 to 4096"},
      {"cluster { settings = { worker = 2 } }", "\"worker\" is not a setting"},
      {"rank(2):barrier()", "the rank is 2, but the job has the ranks 0 to 1"},
      {"pcall(rank, -1)", "the rank is -1"},
      {"rank(0):open_channel(1, { windwo = 1 })", "no option \"windwo\""},
      {"rank(0):open_channel(1, { window = 0 })", "window"},
      {"client {}", "does not listen: call job:listen() first"},
      {"client { ranks = 2 }", "client has no option \"ranks\""},
      {"rank(0):lookup('store')", "has no server: call connect first"},
      {"rank(0):run('nothing')", "no application \"nothing\""},
      {"rank(0):barier()", "rank has no \"barier\""},
      {"rank(0).barrier()", "with a colon"},
      {"expcet(true)", "no verb or global \"expcet\""},
      {"os.exit(0)", "no verb or global \"os\""},
      {"network:faults { drop = 0.1 }", "needs a cluster with network = \"datagram\""},
      {"network:faults { drop = 10 }", "a chance from 0 to 1"},
      {"sleep('soon')", "must be a time"},
      {"rank(0):spawn('nobody')", "no actor \"nobody\""},
      {"rank(0):call(1, function() return rank(0) end)", "code on a rank has no \"rank\""},
      {"always(function() sleep(1) end)", "can only look"},
      {"expect(network:statistics().droped ~= 0)", "no counter \"droped\"; there are acks,"},
      {"expect(rank(0):statistics().frame_sent ~= 0)", "no counter \"frame_sent\""},
      {"expect(rank(0):open_channel(1):statistics().snet ~= 0)", "no counter \"snet\""},
      {"print(select(2, pcall(job.wait, job, 0)).cdoe)", "error has no \"cdoe\""},
      {"network.drop = 0.5", "cannot set \"drop\" of this network"},
      {"rank(0).pasued = true", "cannot set \"pasued\" of this rank"},
      {"job:each(function(each) return each:allreduce(1, 'summ') end)", "\"summ\""},
      {"always(function() return rank(7) end)", "the rank is 7"},
      {"do return rank(7) end", "the rank is 7"},
      {"rank(1):pause('1ms')", "pause takes no arguments, but is also given \"1ms\""},
      {"network:heal(0, 99)", "heal takes no arguments"},
      {"network:partition(0, 1, 99)", "takes at most 2 arguments, but is also given 99"},
      {"sleep(1, 'ms')", "sleep takes at most 1 argument,"},
      {"rank(0):send(1, 'data', 1, 2)", "one value, but is also given 2"},
      {"expect(rank(0):send(1, 'data', 1))", "is an operation"},
      {"eventually(function() return async(print) end)", "is an operation"},
      {"local op = async(print); always(function() return op end)", "is an operation"},
      {"next(rank(0))", "this rank has no items"},
      {"local a = rank(0):spawn(function() end); cluster {}; rank(0):spawn(function() end, { a })",
       "or of another"},
      {"local a = rank(0):spawn(function() end); job:restart(); rank(0):call(1, function() "
       "print(a) end)",
       "has been restarted"},
      {"print(('%p'):format({}))", "gives an address"},
      {"job:create_file('../out.h5')", "the run's own folder"}};
  for (const auto& [line, cause] : cases)
    check_says(play("local job = cluster {}\n" + line + "\nexpect(true)\n"), 2,
               {"s.lua:2:", cause});
}

BOOST_AUTO_TEST_CASE(what_real_ranks_cannot_do_is_refused_by_name) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cluster { ranks = 1024 }", "ranks = 1024"},
      {"cluster { ranks_per_host = 1 }", "ranks_per_host"},
      {"sleep('1h')", "sleep(\"1h\")"},
      {"cluster { network = 'datagram' }; network:drop { nth = 3 }", "drop without `from`"}};
  for (const auto& [line, cause] : cases)
    check_says(play(line, {"--real"}), 2, {"s.lua:1:", cause, "cannot be had with --real"});
  check_says(play("", {"--real", "--shrink"}), 2, {"--shrink"});
  check_says(play("", {"--real", "--transport", "pigeon"}), 2, {"pigeon"});
}

BOOST_AUTO_TEST_CASE(so_is_a_bad_command_line) {
  check_says(run(program + words{"absent.lua"}), 2, {"absent.lua", "No such file"});
  check_says(run(program + words{folder.path()}), 2, {"Is a directory"});
  check_says(play("", {"--seeds", "0"}), 2, {"--seeds"});
  check_says(play("", {"--seed", "-1"}), 2, {"--seed"});
  check_says(play("", {"--junit", folder.path() / "no" / "r.xml"}), 2, {"No such file"});
  check_says(play("", {"--only", "verb1,1:0-1:mesage6"}), 2, {"mesage6\" is not a fault"});
  check_says(play("expect(true)", {"--only", "verb9"}), 0, {"the fault verb9 has not happened"});
  check_says(play("", {"--junit", folder.path() / "r", "--chart", folder.path() / "." / "r"}), 2,
             {"--junit and --chart both name"});
  check_says(play("expect(true)", {"--chart", folder.path() / name}), 2, {"is a script"});
  BOOST_TEST(file_contents(folder.path() / name) == "expect(true)");
}

BOOST_AUTO_TEST_CASE(a_long_list_of_faults_is_kept_for_the_replay) {
  std::string faults = "verb1";
  for (int number = 2; number <= 6000; ++number) faults += ",verb" + std::to_string(number);
  check_says(play("expect(false)", {"--only", faults}), 1, {"--only verb1,", ",verb6000,"});
}

BOOST_AUTO_TEST_CASE(a_name_may_look_like_a_line_or_an_option) {
  name = "a:3: x.lua";
  check_says(play("\n\n\n\nx = = 1"), 2, {"a:3: x.lua:5: x = = 1\n    unexpected symbol"});
  check_says(play("error('oops')"), 1, {"\n    oops\n"});
  static_cast<void>(folder.write("-x.lua", "expect(false)"));
  const auto play_here = [&](const std::string& rest) {
    return run(
        {"sh", "-c", R"(cd "$1" && "$0" scenario )" + rest, program_path("odeon"), folder.path()});
  };
  check_says(play_here("-- -x.lua"), 1, {"replay: odeon scenario --seed 1 -- -x.lua\n"});
  check_says(play_here("--seed 1 -- -x.lua"), 1, {"-x.lua:1: expect(false)"});
}

BOOST_AUTO_TEST_CASE(a_script_as_editors_save_it_runs_alike) {
  const outcome clean = play("cluster {}\n\nexpect(1 + 1 == 3)\n");
  check_says(clean, 1, {"s.lua:3: expect(1 + 1 == 3)\n"});
  BOOST_TEST(play("\xef\xbb\xbf"
                  "cluster {}\r\n\r\nexpect(1 + 1 == 3)\r\n")
                 .out == clean.out);
}

BOOST_AUTO_TEST_CASE(dropped_work_and_unheard_failures_fail_the_run) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"rank(0):send(1, 'data', 1)", "would drop 1 message with tag \"data\""},
      {"rank(0):post(1, function() error('negative density') end)", "negative density"},
      {"rank(0):send(rank(1):spawn(function(self) return function() self:sleep('1h') end end), 1)",
       "the job has ended while an actor was still handling a message"},
      {"network:faults { delay = '1ms' }\n"
       "local function echo(self) return function(to, back) self:send(to, back, to) end end\n"
       "local a, b = rank(0):spawn(echo), rank(1):spawn(echo); rank(0):send(a, b, a)",
       "still busy 1ms after every app had returned"}};
  for (const auto& [line, cause] : cases)
    check_says(play("cluster { settings = { exit_grace = '1ms' } }\n" + line + "\nexpect(true)\n"),
               1, {cause});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(script_failures, one_script)

BOOST_AUTO_TEST_CASE(a_failure_shows_its_line_both_values_the_events_and_its_replay) {
  name = "it's $here.lua";
  const outcome failed = play(R"(cluster {}
local inbox = rank(1):inbox("data")
rank(0):open_channel(1):send("data", 7):wait()
local wanted = 8
expect(inbox[1] == wanted))",
                              {"--seed", "41"});
  check_says(failed, 1,
             {"seed 41", "here.lua:5: expect(inbox[1] == wanted)", "expected: 8", "actual:   7",
              "rank 0 -> 1", "inbox \"data\" gets 7"});
  BOOST_TEST(replay(failed).out == failed.out);
}

BOOST_AUTO_TEST_CASE(every_kind_of_assertion_can_fail) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the script asserts nothing"},
      {"pcall(expect, false, 'hidden')", "hidden"},
      {"expect_equal({ 1, { a = 2 } }, { 1, { a = 3 } })", "at [2][\"a\"]: 2 instead of 3"},
      {"expect_error('peer_lost', function() end)", "nothing has failed"},
      {"eventually(function() return false end, '2s')", "true within 2 s"},
      {"always(function() return rank(0):statistics().links == 0 end); job:quiesce()", "always"},
      {"rank(1):spawn(function() expect(2 < 1) end); sleep(1)", "on rank 1"},
      {"rank(1):spawn(function() error('oops') end); sleep(1)", "oops"},
      {"local x; x.y = 1", "attempt to index a nil value"},
      {"expect(true); rank(0):put(rank(1):allocate(1), 1, { 1 })", "has not looked"},
      {"expect(true); rank(0):kill(); sleep(1)", "lost rank 0"}};
  for (const auto& [line, cause] : cases)
    check_says(play("local job = cluster {}\n" + line), 1, {cause});
}

BOOST_AUTO_TEST_CASE(no_verb_hides_a_failure) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"rank(0):put(rank(1):allocate(2), 100, { 1 }); job:finish()", "has not looked"},
      {"rank(0):post(1, function() error('boom') end); sleep(1); job:restart()", "boom"},
      {"local it = always(function() return rank(1):is_alive() end); rank(1):kill(); it:stop()",
       "must always hold"},
      {"always(function() return rank(1):is_alive() end); rank(1):kill(); job:restart()",
       "must always hold"},
      {"local inbox, most = rank(1):inbox('d'), 0; always(function() return #inbox <= most end)\n"
       "rank(0):send(1, 'd', 1); wait_until(function() return #inbox == 1 end); most = 1",
       "must always hold"},
      {"expect_error('timed_out', function() local timed_out; timed_out:wait() end)",
       "attempt to index a nil value"},
      {"expect_error('late', rank(0).call, rank(0), 1, function() local late; late:wait() end)",
       "attempt to index a nil value"},
      {"expect_error('s.lua', function() error('other') end)", "the error is another"}};
  for (const auto& [line, cause] : cases)
    check_says(play("local job = cluster {}; expect(true)\n" + line), 1, {cause});
  check_says(play("local job = cluster {}; rank(0):kill(); sleep(1); job:restart()\n"
                  "local put = rank(0):put(rank(1):allocate(2), 100, { 1 }); job:finish()\n"
                  "expect_error('out_of_bounds', put.wait, put)\n"
                  "expect_error('meant', function() error('meant') end)"),
             0, {"PASS"});
}

BOOST_AUTO_TEST_CASE(an_applications_status_must_be_0_or_be_looked_at) {
  program = {probe_path("own_scenario")};
  const std::string start = "local job = application { name = 'grumble' }; expect(true)\n";
  for (const char* rest : {"sleep(1)", "sleep(1); job:restart(); job:wait()"})
    check_says(play(start + rest), 1, {"has not looked", "it has ended with 3"});
  check_says(play(start), 1, {"has not ended well"});
  check_says(play(start + "sleep(1); expect(job:wait() == 3)"), 0, {"PASS"});
}

BOOST_AUTO_TEST_CASE(an_assertion_on_a_real_rank_counts_whatever_comes_next) {
  // The script takes no event while it spins, and the timer shows that the rank has failed.
  const std::string start = R"(local job = cluster { settings = { on_failure = "continue" } }
local probe = rank(1):spawn(function(self) return function()
  pcall(expect, false, "unheard")
  self:sleep("1h")
end end)
local timers = rank(1):statistics().timers
rank(0):send(probe, 1)
while rank(1):statistics().timers == timers do end
)";
  for (const char* rest : {"rank(1):kill()", "job:restart()", "rank(0):kill(); rank(1):kill()"})
    check_says(play(start + rest, {"--real", "--timeout", "20"}), 1, {"on rank 1: unheard"});
  check_says(play("cluster {}; rank(0):post(1, function() expect(false, 'unheard') end)\n"
                  "for _ = 1, 1e7 do end",
                  {"--real"}),
             1, {"on rank 1: unheard"});
}

BOOST_AUTO_TEST_CASE(counters_are_never_stale) {
  const std::string start = R"(local job = cluster { settings = { on_failure = "continue" } }
rank(1):inbox("data")
local channel = rank(0):open_channel(1)
local before = rank(0):statistics().frames_sent
for i = 1, 20 do
  channel:send("data", i):wait()
  rank(0):call(1, function() end)
end
)";
  const std::string check = R"(
expect(channel:statistics().sent == 20)
expect(rank(0):statistics().frames_sent >= before + 20))";
  for (const words& where : {words{}, words{"--real"}})
    for (const char* step : {"job:finish()", "rank(0):pause()", "rank(0):kill()"})
      check_says(play((start + step).append(check), where), 0, {"PASS"});
  const std::string failure = "rank(0):post(1, function() error('x') end); pcall(job.wait, job)";
  check_says(play(start + failure + check), 0, {"PASS"});
  check_says(play(start + failure + check, {"--real"}), 2, {"has left no statistics"});
  program = {probe_path("own_scenario")};
  for (const words& where : {words{}, words{"--real"}})
    check_says(play("application { name = 'heat', args = { 'out.h5' } }:wait()\n"
                    "expect(rank(0):statistics().frames_sent > 10)",
                    where),
               0, {"PASS"});
}

BOOST_AUTO_TEST_CASE(a_post_may_be_on_its_way_when_the_script_ends) {
  const std::string start = "cluster {}; expect(true); network:faults { delay = '5ms' }\n";
  for (const words& where : {words{"--seeds", "10"}, words{"--real"}}) {
    check_says(play(start + "rank(0):post(1, function() end)", where), 0, {"PASS"});
    check_says(play(start + "rank(0):post(1, function() expect(false, 'late') end)", where), 1,
               {"on rank 1: late"});
  }
}

BOOST_AUTO_TEST_CASE(a_tail_call_has_a_line) {
  for (const char* line : {"return expect(1 == 2)", "parallel(function() return expect(false) end)",
                           "rank(0):call(1, function() return expect(false) end)",
                           "rank(0):spawn(function() return expect(false) end); sleep(1)"})
    check_says(play(std::string{"cluster {}\n"} + line), 1, {"s.lua:2: "});
}

BOOST_AUTO_TEST_CASE(sides_that_cannot_be_trusted_are_left_out) {
  const std::string start =
      "local q, n = { 1, 2, 3 }, 0; local function count() n = n + 1; return n end\n";
  for (const char* line :
       {"expect(table.remove(q) == 2)", "expect(table.remove(q) == 7)", "expect(count() == 5)",
        "expect(math.random(9) == 0)", "expect(n < 1); expect(#q == 4)",
        "expect(rawequal(n == 1, true))", "local check = expect; check(false) -- (n == 1)",
        "(function(...) expect(... == 2) end)(1)"})
    check_says(play(start + ";" + line), 1, {"expected: true\n", "actual:   false\n"});
  check_says(play(start + "expect(math.max(#q, 1) <= n, 'why')"), 1,
             {"why", "expected: <= 0\n", "actual:   3\n"});
}

BOOST_AUTO_TEST_CASE(a_script_sees_no_address_and_no_inner_field) {
  check_says(play(R"(cluster {}
expect_equal(("%s %s %d%%p"):format({ 1 }, print, 5), "{1} function 5%p")
expect_equal(string.format("%s", {}), "{}")
local inbox = rank(1):inbox("data")
expect(next(inbox) == nil)
rank(0):open_channel(1, { after_handler = true }):send("data", "one"):wait()
expect_equal({ next(inbox) }, { 1, "one" }))"),
             0, {"PASS"});
}

BOOST_AUTO_TEST_CASE(a_run_that_cannot_advance_lists_who_waits_for_what) {
  const char* script = "cluster {}; limits { stall = '1s' }\nrank(0):barrier()";
  for (const words& where : {words{}, words{"--real"}})
    check_says(play(script, where), 1,
               {"can no longer advance", "s.lua:2 waits for barrier() on rank 0",
                "rank 0 waits for rank 1 in barrier"});
  program = {probe_path("own_scenario")};
  check_says(play("application { name = 'deadlock' }:wait()"), 1,
             {"deadlock", "rank 0 waits for rank 1 in barrier"});
}

BOOST_AUTO_TEST_CASE(a_script_that_never_ends_is_stopped) {
  for (const char* script :
       {"while true do pcall(function() while true do end end) end",
        "cluster {}; rank(0):spawn(function() while true do end end); sleep(1)",
        "cluster {}; rank(0):spawn(function(self) self:send(self, 1); return function()\n"
        "self:send(self, 1) end end); sleep('1h')"})
    check_says(play(script, {"--timeout", "1"}), 1, {"s.lua:", "its limit of 1 s (--timeout)"});
  check_says(play("while true do sleep('1h') end"), 1, {"s.lua:1", "limit of 86400 s"});
}

BOOST_AUTO_TEST_CASE(a_crash_is_a_failure_with_a_seed) {
  program = {probe_path("own_scenario")};
  const char* script = "cluster {}; rank(1):spawn('crasher'):request(1)";
  check_says(play(script), 1, {"SIGABRT", "request 1 of actor", "--seed 1"});
  check_says(play(script, {"--real"}), 1, {"rank 1: killed by SIGABRT"});
}

BOOST_AUTO_TEST_CASE(shrinking_leaves_the_faults_that_matter) {
  const outcome failed = play(R"(cluster { ranks = 3, network = "datagram" }
network:faults { drop = 0.2, duplicate = 0.2, reorder = 0.2 }
rank(2):pause(); rank(2):resume()
local channel = rank(0):open_channel(1)
for i = 1, 40 do channel:send("data", i):wait() end
expect(network:statistics().dropped < 2))",
                              {"--shrink"});
  check_says(failed, 1, {"actual:   2", "faults: 2\n", ", dropped\n", "--only"});
  BOOST_TEST(replay(failed).out == failed.out);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(script_reports, one_script)

BOOST_AUTO_TEST_CASE(junit_has_each_script_and_the_status_is_the_worst) {
  const std::string report = folder.path() / "report.xml";
  const words all{folder.write("a&b.lua", "expect(true)"),
                  folder.write("fails.lua", "expect(false, '<x>\\1\\255')"),
                  folder.write("broken.lua", "(")};
  BOOST_TEST(run(program + words{all[0], all[1]}).status == 1);
  BOOST_TEST(run(program + all + words{"--junit", report}).status == 2);
  pugi::xml_document read;
  BOOST_TEST_REQUIRE(static_cast<bool>(read.load_file(report.c_str())));
  const pugi::xpath_node_set cases = read.select_nodes("//testcase");
  BOOST_TEST_REQUIRE(cases.size() == 3U);
  BOOST_TEST(cases[0].node().attribute("name").value() == all[0]);
  BOOST_TEST(cases[1].node().child("failure").attribute("message").value() ==
             std::string{"<x>\ufffd\ufffd"});
  BOOST_TEST(static_cast<bool>(cases[2].node().child("error")));
}

BOOST_AUTO_TEST_CASE(a_chart_draws_losses_and_resends_and_names_stay_text) {
  const std::string chart = folder.path() / "chart.html";
  const outcome passed = play(R"(cluster { network = "datagram" }
local channel = rank(0):open_channel(1)
rank(1):inbox("</text><script>alert(1)</script>")
network:drop { from = 0 }
channel:send("</text><script>alert(1)</script>", 1):wait()
print("\27[2J")
expect(true))",
                              {"--chart", chart});
  BOOST_TEST((passed.status == 0 && !contains(passed.err, "\033")), passed);
  pugi::xml_document read;
  BOOST_TEST_REQUIRE(static_cast<bool>(read.load_file(chart.c_str())));
  BOOST_TEST(read.select_nodes("//g[@class='message lost']").size() == 1U);
  BOOST_TEST(!read.select_nodes("//g[@class='resend']").empty());
  BOOST_TEST(read.select_nodes("//script | //@src | //@href").empty());
  BOOST_TEST(contains(file_contents(chart), "&lt;script&gt;alert(1)"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
