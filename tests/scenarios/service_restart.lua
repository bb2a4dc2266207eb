-- The server dies and comes back: requests in flight fail, old handles stay dead, and the client
-- connects again.
local job = cluster { ranks = 2, settings = { log_level = "error" } }
local function serve(life)
  local home = rank(math.random(0, 1))
  local actor = home:spawn(function(self)
    return function(time)
      self:note(time)
      self:sleep(time)
      return life
    end
  end)
  home:publish("sleeper", actor)
  job:listen()
  return actor
end

local first = serve("first")
local user = client { settings = { connect_timeout = "50s" } }
local old, incarnation = user:lookup("sleeper"), user:link().incarnation
expect_equal(user:request(old, 0), "first")
local down = user:monitor(old)
local pending = {}
for at = 1, 3 do pending[at] = async(function() return user:request(old, "1h") end) end
wait_until(function() return #first.notes == 4 end)

job:restart()
for _, each in ipairs(pending) do expect_error("peer_lost", each.wait, each) end
expect_equal((down:wait()), "peer_lost")
expect(not user:link().is_connected)

local again = async(function() return user:lookup("sleeper") end)
sleep(math.random() / 5)
serve("second")
expect_equal(user:request(again:wait(), 0), "second")
expect(user:link().incarnation ~= incarnation)
expect_error("peer_lost", user.request, user, old, 0)
