-- Whatever involves a dead rank fails once, and the rest goes on.
cluster { ranks = 3, settings = { on_failure = "continue" } }
local silent = rank(1):spawn(function(self) return function() self:sleep("1h") end end)
local down = rank(2):monitor(silent)
local memory = rank(1):allocate(1)
local channel = rank(2):open_channel(1, { after_handler = true })
local pending = {
  async(function() rank(0):request(silent, "anybody?") end),
  channel:send("unheard", 1),
  rank(0):receive_bulk(1, "never", 10),
}
sleep(math.random() / 1000)
rank(1):kill()
for _, each in ipairs(pending) do expect_error("peer_lost", each.wait, each) end
expect_equal((down:wait()), "peer_lost")
expect_error("peer_lost", function() rank(0):get(memory, 0, 1) end)
expect_equal(rank(0):call(2, function() return this_rank end), 2)
eventually(function() return rank(0):lost_ranks()[1] == 1 and rank(2):lost_ranks()[1] == 1 end)
