cluster { ranks = 2, network = "datagram" }
network:faults { drop = 0.1, duplicate = 0.02, reorder = 0.2 }
local inbox = rank(1):inbox("data")
local channel = rank(0):open_channel(1, { type = "ack", window = 16 })
for i = 1, 1000 do channel:send("data", i) end
channel:close()
expect(#inbox == 1000)
for i = 1, 1000 do expect(inbox[i] == i) end
