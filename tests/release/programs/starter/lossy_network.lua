-- Each request counts once, though the network drops and repeats packets.
cluster { ranks = 3, network = "datagram" }
local counter = rank(2):spawn("counter")
network:faults { drop = 0.1, duplicate = 0.1 }
for round = 1, 10 do
  expect(rank(round % 2):request(counter, 5) == 5 * round)
end
