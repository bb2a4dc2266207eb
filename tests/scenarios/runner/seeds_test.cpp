// What a seed decides, and the tutorial that rests on it.

#include <regex>
#include <set>
#include <sstream>

#include "scripts.hpp"
#include "support/paths.hpp"

namespace odeon::test {
namespace {

/// Actors on workers, faults, a file and a death.
constexpr const char* busy_script = R"(
local job = cluster { ranks = 3, network = "datagram", settings = { workers = 2, on_failure = "continue" } }
network:faults { drop = 0.1, duplicate = 0.1, reorder = 0.1, corrupt = 0.05 }
local judge = rank(0):spawn(function(self) return function(name) self:note(name) end end)
for name in pairs { a = 0, b = 0, c = 0, d = 0 } do
  rank(math.random(0, 2)):spawn(function(self) self:send(judge, name) end)
end
local file = job:create_file("f.h5")
file:create_blob("/u", { 3 }):write(1, { 0 }, { 1 }, { 1 })
file:close()
rank(1):put(rank(2):allocate(1), 0, { 1 }):wait()
eventually(function() return #judge.notes == 4 end)
rank(2):kill()
)";

void check_repeatable(const one_script& scripts, int seeds) {
  const words options{"--seeds", std::to_string(seeds)};
  const words job = scripts.program + words{scripts.folder.write("s.lua", busy_script)} + options;
  const outcome first = process{job, "", std::chrono::minutes{6}}.finish();
  const outcome second = process{job, "", std::chrono::minutes{6}}.finish();
  BOOST_TEST(first.status == 0, first);
  BOOST_TEST((first.out == second.out));
  std::set<std::string> digests;
  for (const std::string& each : sorted_lines(first.out))
    digests.insert(each.substr(each.find("digest"), 23));
  BOOST_TEST(std::ssize(digests) == seeds);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(script_seeds, one_script)

BOOST_AUTO_TEST_CASE(each_gives_its_own_digest_in_any_process) {
  check_repeatable(*this, 25);
}

BOOST_AUTO_TEST_CASE(they_give_every_order_of_three_actors_on_one_worker) {
  const outcome ended = play(R"(cluster { ranks = 1 }
local judge = rank(0):spawn(function(self) return function(name) self:note(name) end end)
local function runner(self, name) return function() self:send(judge, name) end end
local all = { rank(0):spawn(runner, "a"), rank(0):spawn(runner, "b"), rank(0):spawn(runner, "c") }
rank(0):spawn(function(self) for _, each in ipairs(all) do self:send(each, "go") end end)
eventually(function() return #judge.notes == 3 end)
print(table.concat(judge.notes)))",
                             {"--seeds", "50"});
  const words orders = sorted_lines(ended.err);
  BOOST_TEST(std::set(orders.begin(), orders.end()).size() == 6U, ended);
}

BOOST_AUTO_TEST_CASE(a_search_stops_at_the_first_that_fails) {
  const outcome ended = play("expect(seed < 12)", {"--seed", "010", "--seeds", "100"});
  check_says(ended, 1, {"seed 10,", "seed 11,", "--seed 12\n"});
  BOOST_TEST(!contains(ended.out, "seed 13"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(many_script_seeds, one_script)

BOOST_AUTO_TEST_CASE(each_gives_its_own_digest_in_any_process) {
  check_repeatable(*this, 1000);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(tutorial)

/// Its code is the example's, and its commands print the lines that it shows, in that order.
BOOST_AUTO_TEST_CASE(its_code_and_its_output_are_true) {
  const std::string page = file_contents(source_path("docs/scenario-tutorial.md"));
  const std::filesystem::path example = source_path("apps/examples/bank");
  const std::string code =
      file_contents(example / "bank.cpp") + file_contents(example / "deposit.lua");
  const scratch_folder folder;
  std::filesystem::copy(example / "deposit.lua", folder.path());
  std::filesystem::create_symlink(probe_path("bank"), folder.path() / "bank");

  const std::regex block{"```(cpp|lua|console)\n([^`]*)```"};
  int commands = 0;
  for (std::sregex_iterator at{page.begin(), page.end(), block}; at != std::sregex_iterator{};
       ++at) {
    if (at->str(1) != "console") {
      BOOST_TEST(contains(code, at->str(2)), at->str(2));
      continue;
    }
    std::istringstream lines{at->str(2)};
    std::string line;
    std::getline(lines, line);
    const outcome ended = run({"sh", "-c", "cd \"$0\" && " + line.substr(2), folder.path()});
    ++commands;
    for (std::size_t place = 0; std::getline(lines, line);) {
      if (line != "...") place = ended.out.find(line + '\n', place);
      BOOST_TEST_REQUIRE(place != std::string::npos, line << "\nis not in: " << ended);
    }
  }
  BOOST_TEST(commands >= 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
