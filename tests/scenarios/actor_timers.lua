-- An idle hour passes, and timers fire in their order.
cluster { ranks = 3 }
local sleeper = rank(1):spawn(function(self)
  return function(time)
    self:sleep(time)
    self:note(time)
  end
end)
for _, time in ipairs { "1h", "1ms", "20min" } do rank(0):send(sleeper, time) end
sleep("61min")
expect_equal(sleeper.notes, { "1ms", "20min", "1h" })
expect_equal(rank(2):lost_ranks(), {})
