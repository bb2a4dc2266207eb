-- Each sum is right or fails, and the survivors agree on a team.
local job = cluster { ranks = 5, settings = { on_failure = "continue" } }
local first = math.random(0, 4)
local second = (first + math.random(4)) % 5
local killer = async(function()
  for _, victim in ipairs { first, second } do
    sleep(math.random() / 2000)
    rank(victim):kill()
  end
end)
local teams = job:each(function(each)
  local team = each:shrink()
  while team.size > 3 do
    local has_sum, sum = pcall(team.allreduce, team, 1)
    expect(not has_sum or sum == team.size)
    team = team:shrink()
  end
  return team.members
end)
killer:wait()
local survivors = {}
for number = 0, 4 do survivors[#survivors + 1] = rank(number):is_alive() and number or nil end
for _, number in ipairs(survivors) do expect_equal(teams[number], survivors) end
