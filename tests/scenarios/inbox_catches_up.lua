-- An inbox shows all that its rank has acknowledged, though the ACK leaves before the handler runs.
cluster { ranks = 2, network = "datagram" }
local channel = rank(0):open_channel(1)
local inbox = rank(1):inbox("one by one")
for i = 1, 200 do
  channel:send("one by one", i):wait()
  expect(#inbox == i)
end
local last
for i = 1, 1000 do last = channel:send("backlog", i) end
last:wait()
expect(#rank(1):inbox("backlog") == 1000)
