-- The script's code on a rank. Each order gives the list of what its actor wishes to do.

local base = require "base"
local checks = require "checks"
local sandbox = require "sandbox"
local wire = require "wire"

local this_rank, time, wishes
local handles, actors = {}, {}
--- The turn that is running.
local current

function base.conclude(verdict, message, where)
  host("tell", { event = "failure", verdict = verdict, message = message, where = where })
  error(base.failure("failed", message), 0)
end

function checks.count()
  host("tell", { event = "assert" })
end

local handle_class = base.class("actor", {}, function(self) return "actor " .. self.packed.id end)

function wire.actor_named(packed)
  packed.holder = this_rank
  handles[packed.key] = handles[packed.key] or setmetatable({ packed = packed }, handle_class)
  return handles[packed.key]
end

local function wish(self, what, fields)
  if not current or current.self ~= self then base.refuse("only the actor itself can %s", what) end
  fields.wish, fields.turn = what, current.number
  wishes[#wishes + 1] = fields
end

local function target_of(actor)
  if base.kind_of(actor) ~= "self" then base.typed "actor" (actor, "the target") end
  return actor.packed
end

local function await()
  local order = coroutine.yield()
  if order.failure then error(base.failure(order.failure.code, order.failure.message), 0) end
  return wire.unpack_all(order.values)
end

local methods = {}

function methods.send(self, actor, ...)
  if select("#", ...) == 0 then base.refuse("a message needs a value") end
  wish(self, "send", { target = target_of(actor), values = wire.pack_all(...) })
end

function methods.request(self, actor, ...)
  if select("#", ...) == 0 then base.refuse("a message needs a value") end
  wish(self, "request", { target = target_of(actor), values = wire.pack_all(...) })
  return await()
end

function methods.sleep(self, span)
  wish(self, "sleep", { time = base.time(span, "the time") })
  await()
end

function methods.monitor(self, actor) wish(self, "monitor", { target = target_of(actor) }) end
function methods.link(self, actor) wish(self, "link", { target = target_of(actor) }) end
function methods.sender() return wire.unpack(current.sender) end

function methods.quit(self, reason)
  self.parting = { reason = reason and base.text(reason, "the reason") }
end

function methods.note(self, value)
  host("tell", { event = "note", actor = self.packed, value = wire.pack(value) })
end

local self_class = base.class("self", methods, handle_class.__tostring)

--- Also makes its first line the one that a failure names, where it has no better.
local function unpack_code(packed)
  local code = wire.unpack(packed)
  local about = debug.getinfo(code, "S")
  base.origin = ("%s:%d"):format(about.source:sub(2), about.linedefined)
  return code
end

local function resume(turn, ...)
  local self = turn.self
  current, base.origin = turn, self.origin
  self.turns[turn.number] = turn
  assert(coroutine.resume(turn.thread, ...))
  if coroutine.status(turn.thread) == "dead" then self.turns[turn.number] = nil end
  -- After the reply of the turn that asked for it.
  if self.parting then
    wish(self, "quit", self.parting)
    actors[self.packed.id] = nil
  end
  current = nil
end

local function begin_turn(self, order, body)
  local thread = coroutine.create(function()
    local has_ended, cause = xpcall(body, checks.on_error)
    if not has_ended and base.kind_of(cause) == "error" and cause.code ~= "failed" then
      pcall(base.fail, ("%s has not caught: %s"):format(self, cause), cause.where)
    end
  end)
  resume({ self = self, number = order.turn, sender = order.sender, thread = thread })
end

local orders = {}

function orders.begin(order)
  this_rank = order.rank
  sandbox({ this_rank = this_rank, state = {}, now = function() return time / 1e9 end },
    order.seed + (this_rank + 1 << 32),
    function(text) host("tell", { event = "print", text = text }) end,
    "code on a rank has no %s: it gets copies of the script's locals, and no globals or verbs")
end

function orders.call(order)
  local outcome = table.pack(xpcall(unpack_code(order.code), checks.unless_mistake,
    wire.unpack_all(order.values)))
  wishes[1] = outcome[1] and { values = wire.pack_all(table.unpack(outcome, 2, outcome.n)) }
    or { raised = base.as_text(outcome[2]) }
end

function orders.spawn(order)
  local code = unpack_code(order.code)
  local self = setmetatable({ packed = order.self, handle = wire.actor_named(order.self),
    origin = base.origin, turns = {}, handler = false, parting = false }, self_class)
  actors[order.actor] = self
  begin_turn(self, order, function()
    local handler = code(self, wire.unpack_all(order.values))
    self.handler = handler ~= nil and base.code(handler, "what an actor's function returns")
    if not self.handler then self.parting = self.parting or {} end
  end)
end

function orders.message(order)
  local self = actors[order.actor]
  if not self then return end
  if not self.handler then
    self.early = rawget(self, "early") or {}
    table.insert(self.early, order)
    return
  end
  begin_turn(self, order, function()
    wish(self, "reply", { values = wire.pack_all(self.handler(wire.unpack_all(order.values))) })
  end)
end

function orders.resume(order)
  local self = actors[order.actor]
  if not self then return end
  resume(self.turns[order.turn], order)
  -- Messages have waited while its function had not returned a handler.
  local early = self.handler and rawget(self, "early") or {}
  if self.handler then self.early = nil end
  for _, each in ipairs(early) do orders.message(each) end
end

return function(order)
  time, wishes = order.now, {}
  orders[order.order](order)
  return wishes
end
