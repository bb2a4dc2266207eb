-- A send that a cut holds up fails in time, and the channel goes on.
cluster { ranks = 2, network = "datagram" }
local inbox = rank(1):inbox("data")
local channel = rank(0):open_channel(1, { deadline = "900ms" })
channel:send("data", "before"):wait()
network:cut(0, 1)
local failure = expect_error("timed_out", function() channel:send("data", "during"):wait() end)
expect(failure.message:find("delivery is unknown"))
network:heal()
channel:send("data", "after"):wait()
expect_equal(inbox, { "before", "after" })
