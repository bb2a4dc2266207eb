-- A rank that comes late to quiesce has sent as much as it has received, and the others were idle
-- when they came. The counts balance, yet its message has started a rally between those others.
local job = cluster { ranks = 3 }
local function player(self)
  local partner, umpire
  return function(hits, other)
    if other then
      partner, umpire = hits, other
    elseif hits == 0 then
      self:note("over")
    else
      if hits == 100 then self:send(umpire, hits) end
      self:send(partner, hits - 1)
    end
  end
end
local server, returner = rank(0):spawn(player), rank(1):spawn(player)
local umpire = rank(2):spawn(function(self)
  return function(what)
    if what == "play" then self:send(server, 100) else self:note("served") end
  end
end)
server:request(returner, umpire)
returner:request(server, umpire)
job:quiesce()
job:each(function(each)
  if each.number == 2 then
    sleep("5ms")
    umpire:send("play")
    wait_until(function() return #umpire.notes == 1 end)
  end
  each:quiesce()
  expect_equal(server.notes, { "over" })
end)
