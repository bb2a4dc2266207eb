-- A pause below the timeout is no death.
local job = cluster { ranks = 3, settings = { failure_timeout = "3s" } }
always(function() return #rank(0):lost_ranks() == 0 end)
rank(1):pause()
local barrier = async(function() job:each(function(each) each:barrier() end) end)
sleep("700ms")
expect(not barrier:done())
rank(1):resume()
barrier:wait()
