-- A slow channel keeps to its rate, and does not hold up another.
cluster { ranks = 2 }
local inbox = rank(1):inbox("data")
local slow = rank(0):open_channel(1, { rate = 100000 })
local urgent = rank(0):open_channel(1, { type = "noop", priority = 7 })
local began = now()
for _ = 1, 11 do slow:send("data", payload(10000)) end
urgent:send("data", "urgent")
slow:close()
expect(now() - began >= 0.99)
expect(#inbox == 12)
expect(inbox[12] ~= "urgent")
