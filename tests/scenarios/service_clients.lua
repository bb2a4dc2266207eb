-- Clients reach what is published on any rank, and a stop answers what it has accepted.
local job = cluster { ranks = 2, settings = { log_level = "error" } }
local adder = rank(1):spawn(function(self, sum)
  return function(more, time)
    self:note(more)
    self:sleep(time or 0)
    sum = sum + more
    return sum
  end
end, 0)
rank(1):publish("adder", adder)
local inbox = rank(0):inbox("news")
rank(0):publish_tag("news")
job:listen()

local one, other = client { server = job }, client {}
local found = one:lookup("adder")
expect_equal(one:request(found, 2), 2)
expect_equal(other:request(other:lookup("adder"), 3), 5)
expect_error("not_found", one.lookup, one, "nobody")
expect_equal(one:link().incarnation, other:link().incarnation)

local channel = one:open_channel(one:peer_of(found))
channel:send("news", "hello")
channel:close()
eventually(function() return inbox[1] == "hello" end)

rank(1):unpublish("adder")
eventually(function() return not pcall(other.lookup, other, "adder") end)

local slow = async(function() return one:request(found, 10, "50ms") end)
wait_until(function() return #adder.notes == 3 end)
job:stop_serving()
expect_equal(slow:wait(), 15)
expect(not pcall(one.request, one, found, 1))
