-- Both ends hear of a cancelled transfer, and the next one is whole.
cluster { ranks = 2 }
network:faults { delay = "5ms" }
local data = payload(1000000)
local sending = rank(0):send_bulk(1, "field", data, { chunk = 4096, max_memory = 4096 })
local receiving = rank(1):receive_bulk(0, "field", #data)
wait_until(function() return receiving:progress() > 0 end)
local ends = { sending, receiving }
ends[math.random(2)]:cancel()
expect_error("cancelled", sending.wait, sending)
expect_error("cancelled", receiving.wait, receiving)
rank(0):send_bulk(1, "field", data)
expect(rank(1):receive_bulk(0, "field", #data):wait() == data)
