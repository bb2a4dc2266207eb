-- A handle that has passed through a third rank is the same actor.
cluster { ranks = 3 }
local echo = rank(0):spawn(function() return function(...) return ... end end)
local keeper = rank(1):spawn(function(self)
  return function(parcel) return self:request(parcel.to, parcel) end
end)
local parcel = { to = echo, 1.5, "text", [false] = { atom("ok"), 1 << 40 } }
local back = rank(2):request(keeper, parcel)
expect(back.to == echo)
expect_equal(back, parcel)
