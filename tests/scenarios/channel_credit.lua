-- A receiver that takes nothing is sent no more than its credit, and then gets all in order.
cluster { ranks = 2 }
local channel = rank(0):open_channel(1, { credit = 8192 })
local held_back = always(function() return channel:statistics().sent <= 8 end)
for i = 1, 100 do channel:send("data", { i, payload(1000) }) end
sleep("50ms")
held_back:stop()
local inbox = rank(1):inbox("data")
channel:close()
expect(#inbox == 100)
for i, each in ipairs(inbox) do expect(each[1] == i) end
