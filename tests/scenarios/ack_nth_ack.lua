-- A lost ACK makes the sender repeat itself, and the receiver must not deliver twice.
cluster { ranks = 2, network = "datagram" }
local inbox = rank(1):inbox("data")
local channel = rank(0):open_channel(1)
for i = 1, 5 do
  sleep("20ms")
  network:drop { kind = "ack", from = 1, to = 0 }
  channel:send("data", i):wait()
end
expect_equal(inbox, { 1, 2, 3, 4, 5 })
expect(channel:statistics().resent >= 1)
