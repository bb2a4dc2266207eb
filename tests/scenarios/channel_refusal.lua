-- A refusal comes with its reason, however bad the network is.
cluster { ranks = 3, network = "datagram" }
network:faults { drop = 0.3, duplicate = 0.3, reorder = 0.3 }
rank(1):refuse_channels("not today")
expect_error("not today", function() rank(0):open_channel(1) end)
local channel = rank(0):open_channel(2)
channel:close()
expect_error("shutdown", function() channel:send("data", 1):wait() end)
