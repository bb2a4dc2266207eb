-- Plain messages of every size keep their order, and a slow link changes nothing but the time.
cluster { ranks = 3, settings = { workers = 2 } }
network:faults { delay = "2ms", from = 1 }
local inbox = rank(0):inbox("data")
for i = 1, 60 do
  for sender = 1, 2 do rank(sender):send(0, "data", { i, payload(i % 7 == 0 and 70000 or i) }) end
end
eventually(function() return #inbox == 120 end)
local last = { 0, 0 }
for at, each in ipairs(inbox) do
  local sender = inbox:sender(at)
  expect(each[1] == last[sender] + 1)
  last[sender] = each[1]
end
