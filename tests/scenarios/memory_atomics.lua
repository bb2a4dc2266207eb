-- No two ranks draw the same ticket.
local job = cluster { ranks = 4, network = "datagram" }
network:faults { drop = 0.1, duplicate = 0.3 }
local counter = rank(0):allocate(1)
local is_drawn = {}
job:each(function(each)
  for _ = 1, 15 do
    local ticket = each:fetch_add(counter, 0, 1)
    expect(not is_drawn[ticket])
    is_drawn[ticket] = true
  end
end)
expect_equal(rank(1):get(counter, 0, 1), { 60 })
