-- The collectives. A rank has those of the whole job, and a team those of its members.

local base = require "base"
local ranks = require "ranks"
local wire = require "wire"

local collectives = {}
local team_class

local function start(self, verb, fields, ...)
  local is_team = base.kind_of(self) == "team"
  if is_team then ranks.check_life(self, self.rank.job) end
  fields.team = is_team and self.id or 0
  return ranks.command(is_team and self.rank or self, verb, fields,
    ("%s(%s)"):format(verb, base.show_all(...)))
end

local function team_of(self, making)
  local members = making:wait()
  if #members == 0 then return nil end
  local rank = base.kind_of(self) == "team" and self.rank or self
  return setmetatable({ rank = rank, id = making.serial, members = members, size = #members,
    life = rank.job.life }, team_class)
end

function collectives.barrier(self)
  start(self, "barrier", {}):wait()
end

function collectives.broadcast(self, value, root)
  local size = base.kind_of(self) == "team" and self.size or self.job.size
  local fields = { value = wire.pack(value), root = base.integer(0, size - 1)(root, "the root") }
  return start(self, "broadcast", fields, value, root):wait()
end

function collectives.allgather(self, value)
  return start(self, "allgather", { value = wire.pack(value) }, value):wait()
end

local operations = base.one_of { sum = "sum", min = "min", max = "max" }

function collectives.allreduce(self, number, operation)
  local fields = { value = base.typed "number" (number, "the value"),
    operation = operations(operation or "sum", "the operation") }
  return start(self, "allreduce", fields, number, fields.operation):wait()
end

local int = base.integer(-(1 << 31), (1 << 31) - 1)

function collectives.split(self, color, key)
  local fields = { color = int(color, "the colour"), key = int(key or 0, "the key") }
  return team_of(self, start(self, "split", fields, color, fields.key))
end

function collectives.shrink(self)
  return team_of(self, start(self, "shrink", {}))
end

local team_methods = {}
for name, method in pairs(collectives) do team_methods[name] = method end
team_class = base.class("team", team_methods)

function collectives.quiesce(rank)
  start(rank, "quiesce", {}):wait()
end

return { rank_verbs = collectives }
