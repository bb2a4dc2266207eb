-- The datagram that is lost is sent again, and its message keeps its place.
cluster { ranks = 2, network = "datagram" }
local inbox = rank(1):inbox("data")
local channel = rank(0):open_channel(1)
channel:send("data", 1):wait()
network:drop { nth = 2, kind = "message", from = 0, to = 1 }
network:drop { nth = 1, kind = "resend", from = 0, to = 1 }
for i = 2, 6 do channel:send("data", i):wait() end
expect_equal(inbox, { 1, 2, 3, 4, 5, 6 })
expect(network:statistics().blocked == 2)
expect(network:statistics().resends >= 2)
