-- Both copies of a shard die together. Its keys fail clearly, and are never called missing or given
-- a wrong value. The others, and new puts, are served.
local store = require "store"
local job = store.start(3)
local ask = store.connect(job)
for at = 1, 30 do ask("put", "key" .. at, "value" .. at) end
local last = math.random(0, 2)
-- So that neither can restore a copy in between.
network:partition(last)
rank((last + 1) % 3):kill()
rank((last + 2) % 3):kill()
network:heal()

local lost = 0
for at = 1, 30 do
  local is_there, answer = pcall(ask, "get", "key" .. at)
  if is_there then
    expect_equal(answer, "value" .. at)
  else
    expect(answer.message:find("lost both copies"), answer.message)
    lost = lost + 1
    ask("put", "key" .. at, "again")
    expect_equal(ask("get", "key" .. at), "again")
  end
end
expect(lost > 0 and lost < 30)
expect_equal({ ask("count") }, { 1, 0, 30 })
