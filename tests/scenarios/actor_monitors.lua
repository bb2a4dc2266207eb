-- A down message follows all that its actor sent, and a link spreads its end.
cluster { ranks = 3, network = "datagram" }
network:faults { drop = 0.1, reorder = 0.3 }
local worker = rank(1):spawn(function(self)
  return function(boss)
    for i = 1, 20 do self:send(boss, i) end
    self:quit("tired")
  end
end)
local boss = rank(0):spawn(function(self)
  self:monitor(worker)
  local count = 0
  return function(what, _, _, why)
    if what == "down" then self:note { count, why } end
    count = count + (what == count + 1 and 1 or 0)
  end
end)
local twin = rank(2):spawn(function(self)
  self:link(worker)
  return function() return true end
end)
local twins_end = rank(0):monitor(twin)
boss:request("ready")
twin:request("ready")
worker:send(boss)
expect_equal(select(2, twins_end:wait()), "tired")
eventually(function() return #boss.notes == 1 end)
expect_equal(boss.notes, { { 20, "tired" } })
