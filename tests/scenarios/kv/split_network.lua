-- The network splits, and the clients reach the side with rank 0, which has no majority. It ends by
-- refusing everything. The other side goes on if it has one, and never gives an older value than
-- one that was acknowledged.
local store = require "store"
local ranks = 2 + seed % 4
local job = store.start(ranks, "datagram", 1)
local ask, acknowledged = store.connect(job), {}
for at = 1, 12 do
  ask("put", "key" .. at, "0")
  acknowledged[at] = 0
end

local minority = ranks < 4 and { 0 } or { 0, math.random(ranks - 1) }
network:partition(minority)
-- A batch waits for its slowest key, so each key has a client of its own.
local writers = {}
for at = 1, 12 do
  local own = store.connect(job)
  writers[at] = async(function()
    while true do
      local is_done, failure = pcall(own, "put", "key" .. at, tostring(acknowledged[at] + 1))
      if not is_done then return expect(failure.message:find("no majority"), failure.message) end
      acknowledged[at] = acknowledged[at] + 1
      sleep("30ms")
    end
  end)
end
for _, each in ipairs(writers) do each:wait() end
for _, verb in ipairs { "get", "del", "count" } do
  expect_error("unavailable", ask, verb, "key1")
end

for _, each in ipairs(minority) do rank(each):kill() end
ask = store.connect(job)
if 2 * #minority == ranks then
  sleep("2s")
  return expect_error("unavailable", ask, "put", "key1", "other side")
end
for at = 1, 12 do
  local is_there, answer = pcall(ask, "get", "key" .. at)
  if is_there then
    expect(tonumber(answer) >= acknowledged[at], "key" .. at .. " has gone back to " .. answer)
  else
    -- Only neighbours hold both copies of a shard.
    expect(minority[2] == 1 or minority[2] == ranks - 1, answer.message)
    expect(answer.message:find("lost both copies"), answer.message)
  end
  ask("put", "key" .. at, "other side")
  expect_equal(ask("get", "key" .. at), "other side")
end
