-- Messages of many datagrams arrive whole, though bits flip.
cluster { ranks = 2, network = "datagram" }
network:faults { corrupt = 0.15, reorder = 0.1 }
local inbox = rank(1):inbox("data")
local channel = rank(0):open_channel(1)
local sent = {}
for i = 1, 30 do
  sent[i] = payload(math.random(1, 20000), i)
  channel:send("data", sent[i])
end
channel:close()
expect_equal(inbox, sent)
expect(network:statistics().corrupted > 0)
