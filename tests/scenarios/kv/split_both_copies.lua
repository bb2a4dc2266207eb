-- The network splits off two neighbours, which have both copies of a shard. They answer nothing
-- that is asked after the split: a put would be lost, and a get could be out of date.
local store = require "store"
local job = store.start(4 + seed % 3, "datagram", 1)
local users = {}
for at = 1, 24 do
  users[at] = store.connect(job)
  users[at]("put", "key" .. at, "before")
end

network:partition { 0, 1 }
local asking = {}
for at, ask in ipairs(users) do
  asking[at] = async(function()
    local verb = at % 2 == 0 and "put" or "get"
    expect_error("unavailable", ask, verb, "key" .. at, verb == "put" and "after" or nil)
  end)
end
for _, each in ipairs(asking) do each:wait() end
rank(0):kill()
rank(1):kill()
