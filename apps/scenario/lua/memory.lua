-- The verbs of global memory.

local base = require "base"
local ranks = require "ranks"

local verbs = {}

local memory_class = base.class("memory", {},
  function(self) return ("memory of %s"):format(self.owner) end)
local numbers = base.list_of(base.any_integer)

function verbs.allocate(rank, count)
  local fields = { count = base.integer(1, 1 << 28)(count, "the count") }
  return setmetatable({ bits = ranks.command(rank, "allocate", fields):wait(), owner = rank,
    life = rank.job.life }, memory_class)
end

local function start(rank, verb, memory, offset, fields)
  ranks.check_life(base.typed "memory" (memory, "the memory"), rank.job)
  fields.memory, fields.offset = memory.bits, base.size(offset, "the offset")
  return ranks.command(rank, verb, fields,
    ("%s at %d in the %s"):format(verb, fields.offset, memory))
end

function verbs.put(rank, memory, offset, values)
  return start(rank, "put", memory, offset, { numbers = numbers(values, "the values") })
end

function verbs.get(rank, memory, offset, count)
  return start(rank, "get", memory, offset, { count = base.size(count, "the count") }):wait()
end

function verbs.fetch_add(rank, memory, offset, amount)
  local fields = { amount = base.any_integer(amount, "the amount") }
  return start(rank, "fetch_add", memory, offset, fields):wait()
end

return { rank_verbs = verbs }
