-- A partition that heals in time only delays a reliable network.
cluster { ranks = 3 }
network:partition(0, { 1, 2 })
local call = async(function() return rank(0):call(1, function(x) return x + this_rank end, 41) end)
expect_equal(rank(2):call(1, function() return "near" end), "near")
sleep("200ms")
expect(not call:done())
network:heal()
expect_equal(call:wait(), 42)
expect_equal(rank(0):lost_ranks(), {})
