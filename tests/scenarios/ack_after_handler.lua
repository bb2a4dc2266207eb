-- With after_handler, a send that has completed has been handled.
cluster { ranks = 2, network = "datagram" }
network:faults { drop = 0.2, duplicate = 0.1 }
local channel = rank(0):open_channel(1, { after_handler = true })
local first = channel:send("late", 1)
sleep("100ms")
expect(not first:done())
local inbox = rank(1):inbox("late")
first:wait()
for i = 2, 20 do channel:send("late", i):wait() end
expect(#inbox == 20)
