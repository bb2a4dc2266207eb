-- Calls and one-sided operations that a rank has not answered fail when it dies.
cluster {
  ranks = 3, network = "datagram",
  settings = { on_failure = "continue", failure_timeout = "2s" },
}
local memory = rank(1):allocate(1)
expect_equal(rank(0):call(1, function() return this_rank end), 1)
network:cut({ 0, 2 }, 1)
local pending = {
  async(function() rank(0):call(1, function() end) end),
  async(function() rank(2):call(1, function() end) end),
  async(function() rank(0):fetch_add(memory, 0, 1) end),
  rank(2):put(memory, 0, { 1 }),
}
sleep(math.random() / 100)
rank(1):kill()
for _, each in ipairs(pending) do expect_error("peer_lost", each.wait, each) end
expect_equal(rank(0):call(2, function() return this_rank end), 2)
