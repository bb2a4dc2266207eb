-- Calls run once and in order over datagrams that are lost and repeated.
local job = cluster { ranks = 3, network = "datagram" }
network:faults { drop = 0.15, duplicate = 0.2, reorder = 0.2 }
job:each(function(caller)
  for i = 1, 40 do
    caller:post(0, function(from, number)
      expect((state[from] or 0) == number - 1)
      state[from] = number
    end, caller.number, i)
  end
end)
job:quiesce()
expect_equal(rank(1):call(0, function() return state end), { [0] = 40, 40, 40 })
expect_error("no luck", function() rank(2):call(1, function() error("no luck") end) end)
