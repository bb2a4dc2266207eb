cluster { ranks = 3, network = "datagram", jitter = "1us" }
local ledger = rank(2):spawn("ledger")
local teller = rank(1):spawn("teller", ledger)
network:faults { drop = 0.02 }
for day = 1, 5 do
  rank(0):request(teller, 100)
  local balance = rank(0):request(ledger, atom("get"))
  expect(balance == 100 * day)
end
