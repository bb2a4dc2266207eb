-- The verbs of actors and calls.

local base = require "base"
local ranks = require "ranks"
local tasks = require "tasks"
local wire = require "wire"

local actors = { rank_verbs = {} }
local verbs = actors.rank_verbs

--- In a larger job, a rank fetches a handle when it first needs it.
local most_ranks_told = 16

local known = {}
--- The job whose event is being read.
actors.job = nil

function actors.target(rank, actor)
  ranks.check_life(base.typed "actor" (actor, "the target"), rank.job)
  return actor.packed
end

function actors.message(...)
  if select("#", ...) == 0 then base.refuse("a message needs a value") end
  return wire.pack_all(...)
end

local actor_class = base.class("actor", {
  send = function(self, ...) return self.holder:send(self, ...) end,
  request = function(self, ...) return self.holder:request(self, ...) end,
  stop = function(self, reason)
    local fields = { target = actors.target(self.holder, self),
      reason = base.text(reason or "stopped", "the reason") }
    ranks.command(self.holder, "stop", fields, ("stop %s"):format(self)):wait()
  end,
}, function(self) return self.name end)

function wire.actor_named(packed)
  if not known[packed.key] then
    local holder = actors.job.ranks[packed.holder]
    local name = packed.is_home and ("actor %d of rank %d"):format(packed.id, packed.holder)
      or ("actor %d"):format(packed.id)
    packed.is_home = false
    known[packed.key] = setmetatable({ packed = packed, holder = holder, life = holder.job.life,
      name = name, notes = ranks.new_list(holder, name .. "'s notes") }, actor_class)
  end
  return known[packed.key]
end

--- So that a later fault cannot keep it from them.
local function tell_all_ranks(job, actor)
  if job.size > most_ranks_told or job.network.is_cut or actor.holder.is_paused then return end
  local told = {}
  for _, other in base.pairs(job.ranks) do
    if other ~= actor.holder and not other.ending and not other.is_paused then
      table.insert(told, ranks.command(other, "learn", { target = actor.packed }))
    end
  end
  for _, each in ipairs(told) do each:result() end
end

function verbs.spawn(rank, code, ...)
  if type(code) ~= "string" then base.code(code, "an actor, unless it is a name,") end
  local fields = { code = wire.pack(code), values = wire.pack_all(...) }
  local is_made, made = ranks.command(rank, "spawn", fields,
    type(code) == "string" and "spawn " .. code or "spawn"):result()
  if not is_made and made.code == "invalid_argument" then base.refuse("%s", made.message) end
  if not is_made then error(made, 0) end
  tell_all_ranks(rank.job, made)
  return made
end

--- A plain send to a lost rank vanishes.
function actors.one_way(operation)
  operation.excused.peer_lost = true
  return operation
end

function actors.send(rank, actor, ...)
  local fields = { target = actors.target(rank, actor), values = actors.message(...) }
  return actors.one_way(ranks.command(rank, "send_to_actor", fields,
    ("send %s to %s"):format(base.show_all(...), actor)))
end

function verbs.request(rank, actor, ...)
  local fields = { target = actors.target(rank, actor), values = actors.message(...) }
  return ranks.command(rank, "request", fields,
    ("request %s of %s"):format(base.show_all(...), actor)):wait()
end

function verbs.monitor(rank, actor)
  local fields = { target = actors.target(rank, actor) }
  local down = tasks.begin(("the end of %s"):format(actor), nil, true)
  down.text = "monitor"
  down.excused = setmetatable({}, { __index = function() return true end })
  fields["end"], rank.pending[down.serial] = down.serial, down
  ranks.command(rank, "monitor", fields, ("monitor %s"):format(actor)):wait()
  return down
end

local function start_call(verb, rank, peer, code, ...)
  local fields = { peer = ranks.member_of(rank.job)(peer, "the peer"),
    code = wire.pack(base.code(code, "what is called")), values = wire.pack_all(...) }
  return ranks.command(rank, verb, fields,
    ("%s(%s) at rank %d"):format(verb, base.show_all(...), fields.peer))
end

function verbs.call(rank, ...) return start_call("call", rank, ...):wait() end
function verbs.post(rank, ...) return actors.one_way(start_call("post", rank, ...)) end

return actors
