-- An actor that floods a paused rank is held back, and loses nothing.
local job = cluster { ranks = 2, settings = { soft_limit = "16KiB", hard_limit = "64KiB" } }
local sink = rank(1):spawn(function()
  local count = 0
  return function(block)
    if block == "count" then return count end
    count = count + 1
  end
end)
local source = rank(0):spawn(function(self)
  return function(left)
    self:send(sink, payload(1000))
    if left > 1 then self:send(self, left - 1) end
  end
end)
always(function() return rank(0):statistics().outstanding_bytes <= 20000 end)
rank(1):pause()
source:send(300)
sleep("50ms")
rank(1):resume()
job:quiesce()
expect_equal(sink:request("count"), 300)
