-- An actor answers from another's answers, while it takes further requests.
local job = cluster { ranks = 3, network = "datagram", settings = { scheduler = "dedicated" } }
network:faults { drop = 0.1 }
local squarer = rank(2):spawn(function() return function(x) return x * x end end)
local front = rank(1):spawn(function(self)
  return function(a, b) return self:request(squarer, a) + self:request(squarer, b) end
end)
job:each(function(client)
  for i = 1, 10 do
    expect_equal(client:request(front, i, client.number), i * i + client.number * client.number)
  end
end)
