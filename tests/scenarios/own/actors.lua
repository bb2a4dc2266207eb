-- Actors and values of the program's own types.
cluster { ranks = 2, network = "datagram" }
network:faults { drop = 0.1 }
local tally = rank(1):spawn("tally", "apples", 10)
for i = 1, 5 do rank(0):send(tally, atom("add"), i) end
rank(0):send(tally, value("discount", 20))
rank(0):open_channel(1):send(tally, atom("add"), 0):wait()
expect_equal({ rank(0):request(tally, atom("get")) }, { "apples", 20 })
expect_error("unexpected_message", function() rank(0):request(tally, "what?") end)

local doubler = rank(0):spawn(function() return function(x) return 2 * x end end)
local forwarder = rank(1):spawn("forwarder", doubler)
expect_equal(rank(0):request(forwarder, 21), 42)
local down = rank(0):monitor(forwarder)
forwarder:stop("enough")
expect_equal(select(2, down:wait()), "enough")
