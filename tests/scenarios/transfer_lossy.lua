-- A transfer outlasts losses and a partition.
cluster { ranks = 2, network = "datagram" }
network:faults { drop = 0.05, reorder = 0.1 }
local data = payload(400000, seed)
local sending = rank(0):send_bulk(1, "field", data, { chunk = 16384, max_memory = 32768 })
local receiving = rank(1):receive_bulk(0, "field", #data)
wait_until(function() return sending:progress() > 0 end)
network:partition(0, 1)
sleep("30ms")
network:heal()
expect(receiving:wait() == data)
expect_equal(sending:wait(), #data)
