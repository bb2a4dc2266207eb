-- One job's faults and end leave another alone.
local doomed = cluster { ranks = 2, network = "datagram" }
local sound = cluster { ranks = 2, network = "datagram" }
doomed.network:faults { drop = 0.3 }
doomed:rank(0):kill()
expect_error("peer_lost", doomed.wait, doomed)
local sums = sound:each(function(each) return each:allreduce(1) end)
expect_equal(sums, { [0] = 2, 2 })
expect(sound.network:statistics().dropped == 0)
doomed:restart()
expect_equal(doomed:rank(0):call(1, function() return "back" end), "back")
