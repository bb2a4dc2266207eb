-- Time, and the assertions that span it.

local base = require "base"
local checks = require "checks"
local tasks = require "tasks"

local watch = { verbs = {}, limits = { time = 24 * 3600 * 1000000000, stall = 30 * 1000000000 } }

local invariants = {}

--- For real ranks: the time at which the run is stopped.
watch.real_limit = nil

function watch.verbs.now()
  return tasks.now() / 1e9
end

function watch.verbs.sleep(time)
  local span = base.time(time, "the time")
  if watch.real_limit and tasks.now() + span > watch.real_limit then
    base.refuse("sleep(%s) cannot be had with --real: it passes --timeout", base.show(time))
  end
  tasks.sleep(span)
end

function watch.verbs.limits(given)
  for name, time in pairs(base.options("limits", given, { time = base.time, stall = base.time })) do
    watch.limits[name] = time
  end
end

function watch.verbs.wait_until(predicate, limit)
  local time = limit == nil and watch.limits.stall or base.time(limit, "the limit")
  local where = base.line()
  local value = tasks.poll(base.code(predicate, "the condition"), tasks.now() + time)
  if value then return value end
  base.fail(checks.mismatch("the condition has not come to hold",
    ("true within %g s"):format(time / 1e9), base.show(value)), where)
end

function watch.verbs.eventually(predicate, limit)
  checks.count()
  base.code(predicate, "the condition")
  return watch.verbs.wait_until(function() return checks.truth((predicate())) end, limit)
end

local function check(invariant)
  local has_ended, holds, why = tasks.look(invariant.where, invariant.predicate)
  if has_ended and checks.truth(holds, invariant.where) then return end
  base.fail(checks.mismatch("what must always hold does not", "true",
    why ~= nil and base.show_all(holds, why) or base.show(holds)), invariant.where)
end

local invariant_class = base.class("invariant", {
  stop = function(self)
    if not invariants[self.number] then return end
    invariants[self.number] = false
    check(self)
  end,
})

function watch.verbs.always(predicate)
  checks.count()
  local made = setmetatable({ predicate = base.code(predicate, "the condition"),
    where = base.line() or false, number = #invariants + 1 }, invariant_class)
  invariants[made.number] = made
  -- It is checked once no task runs, which must be before this one changes anything.
  tasks.sleep(0)
  return made
end

function watch.stop_invariants()
  invariants = {}
end

function watch.check_invariants()
  for _, each in ipairs(invariants) do
    if each then check(each) end
  end
end

function watch.has_invariants()
  for _, each in ipairs(invariants) do
    if each then return true end
  end
  return false
end

return watch
