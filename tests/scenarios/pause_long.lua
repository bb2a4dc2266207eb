-- A rank that is silent too long is dead, and stays out when it comes back.
cluster { ranks = 3, settings = { on_failure = "continue", failure_timeout = "1s" } }
local inbox = rank(0):inbox("data")
sleep("100ms")
rank(2):pause()
rank(2):send(0, "data", "from the grave")
eventually(function() return rank(0):lost_ranks()[1] == 2 and rank(1):lost_ranks()[1] == 2 end)
rank(2):resume()
eventually(function() return not rank(2):is_alive() end)
expect(#inbox == 0)
