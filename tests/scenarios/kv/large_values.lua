-- A large value moves by transfer actors, from the client to both of its ranks and back.
local store = require "store"
local job = store.start(2)
local ask, home = store.connect(job)
local function transfers() return { home:run("transfers"), rank(0):run("transfers") } end

ask("put", "small", payload(100000))
expect(ask("get", "small") == payload(100000))
expect_equal(transfers(), { 0, 0 })

local large = payload(4200000, seed)
ask("put", "large", large)
local up = transfers()
expect(up[1] > 0, "the client has sent it")
expect(up[2] > 0, "rank 0 has passed it on")
rank(1):kill()
expect(ask("get", "large") == large)
expect(transfers()[2] > up[2], "rank 0 has sent it back")
