-- Each sender's messages keep their order, whichever worker runs whom.
local job = cluster { ranks = 2, settings = { workers = 3 } }
local judge = rank(0):spawn(function()
  local last, total = {}, 0
  return function(sender, number)
    if sender == "total" then return total end
    expect((last[sender] or 0) == number - 1)
    last[sender], total = number, total + 1
  end
end)
for sender = 1, 6 do
  rank(sender % 2):spawn(function(self)
    for number = 1, 30 do
      self:send(judge, sender, number)
      if math.random(4) == 1 then self:sleep("20us") end
    end
    self:note("done")
  end)
end
eventually(function() return judge:request("total") == 180 end)
expect_equal(job:finish(), 0)
