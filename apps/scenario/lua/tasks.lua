-- The script's threads of control, and the operations that they wait for.

local base = require "base"
local checks = require "checks"

local tasks = { verbs = {} }

local ready, timers, watchers = {}, {}, {}
--- Operations by serial: those that the script's end waits for, and failures that nobody has seen.
local unfinished, unseen, serials = {}, {}, 0
--- The task that is running, and every one that waits, by serial.
local current
local waiting = {}

function tasks.now()
  return host("now")
end

function tasks.may_wait()
  return current ~= nil and coroutine.isyieldable() and not checks.is_only_looking
end

--- For a verb that changes anything.
function tasks.act()
  if checks.is_only_looking then error("only looking", 0) end
  if not current then
    base.refuse("the function of `always` can only look, and cannot wait or act")
  end
end

--- Calls a function that can only look, as if the line `where` did.
function tasks.look(where, code)
  local task, origin = current, base.origin
  current, base.origin = nil, where
  local has_ended, value, more = xpcall(code, checks.on_error)
  current, base.origin = task, origin
  return has_ended, value, more
end

local function wake(task, nap)
  if task.nap ~= nap then return end
  task.nap, waiting[task.serial] = nil, nil
  ready[#ready + 1] = task
end

--- Calls `enrol(waker)`, and waits for the first call of that, or until `deadline`.
local function suspend(what, enrol, deadline)
  tasks.act()
  if not coroutine.isyieldable() then
    base.refuse("nothing can wait inside this library function")
  end
  local task, nap = current, {}
  local function waker() wake(task, nap) end
  task.nap, task.what, task.where, task.naps = nap, what, base.line(), task.naps + 1
  waiting[task.serial] = task
  enrol(waker)
  if deadline then timers[task.serial] = { due = deadline, wake = waker } end
  coroutine.yield()
  timers[task.serial] = nil
end

local operation = {}

function operation.done(self)
  return self.outcome ~= false
end

--- Waits for an operation, and leaves its failure for the script to look at.
function tasks.await(self, deadline)
  if not self.outcome then
    suspend(self.what, function(waker) table.insert(self.wakers, waker) end, deadline)
  end
end

function operation.result(self, limit)
  tasks.await(self, limit ~= nil and tasks.now() + base.time(limit, "the limit") or nil)
  if not self.outcome then
    return false, base.failure("timed_out", self.what .. " has not ended in time")
  end
  unseen[self.serial] = nil
  return table.unpack(self.outcome, 1, self.outcome.n)
end

local function raising(has_succeeded, ...)
  if not has_succeeded then error((...), 0) end
  return ...
end

function operation.wait(self, limit)
  return raising(operation.result(self, limit))
end

--- The metatable of operations that have more methods.
function tasks.operation_class(kind, methods)
  for name, method in pairs(operation) do methods[name] = method end
  local class = base.class(kind, methods, function(self) return self.what end)
  class.is_operation = true
  return class
end

local operation_class = tasks.operation_class("operation", {})

--- The script's end does not wait for one that `is_passive`.
function tasks.begin(what, class, is_passive)
  serials = serials + 1
  local made = setmetatable({ what = what, where = base.line() or false, serial = serials,
    outcome = false, wakers = {}, excused = {} }, class or operation_class)
  if not is_passive then unfinished[serials] = made end
  return made
end

--- The run fails with that error unless the script asks for the operation's result.
function tasks.must_be_seen(self, cause)
  unseen[self.serial] = { self, cause }
end

--- Takes what pcall would give.
function tasks.settle(self, has_succeeded, ...)
  if self.outcome then return end
  self.outcome, unfinished[self.serial] = table.pack(has_succeeded, ...), nil
  if not has_succeeded then
    local code = (...).code
    if code ~= "killed" and not self.excused[code] then tasks.must_be_seen(self, (...)) end
  end
  for _, waker in ipairs(self.wakers) do waker() end
end

function tasks.start(what, code, ...)
  local made, arguments = tasks.begin(what), table.pack(...)
  made.is_task = true
  local thread = coroutine.create(function()
    tasks.settle(made, xpcall(code, checks.on_error, table.unpack(arguments, 1, arguments.n)))
  end)
  ready[#ready + 1] = { serial = made.serial, origin = made.where, naps = 0, thread = thread }
  return made
end

--- Waits for all, and gives their first results under the same keys. It raises the first failure,
--- apart from those of ranks that were killed.
function tasks.join(all)
  local results, first = {}, nil
  for key, each in base.pairs(all) do
    local has_succeeded, value = each:result()
    if has_succeeded then
      results[key] = value
    elseif value.code ~= "killed" then
      first = first or value
    end
  end
  if first then error(first, 0) end
  return results
end

function tasks.sleep(time)
  suspend("a time", function() end, tasks.now() + time)
end

--- Gives what `predicate` does once that is true, or at the deadline.
function tasks.poll(predicate, deadline)
  tasks.act()
  local pause = 10000
  while true do
    local task, naps = current, current.naps
    task.is_polling = true
    local value = predicate()
    task.is_polling = false
    if value or tasks.now() >= deadline then return value end
    if task.naps == naps then
      suspend("a condition", function(waker) table.insert(watchers, waker) end, deadline)
    else
      -- It asks the ranks, and so is itself a change.
      tasks.sleep(math.max(math.min(pause, deadline - tasks.now()), 0))
      pause = math.min(2 * pause, 1000000000)
    end
  end
end

--- Whether the running task waits for a condition, and so will look again by itself.
function tasks.is_polling()
  return current ~= nil and current.is_polling
end

function tasks.verbs.async(code, ...)
  tasks.act()
  return tasks.start("a task", base.code(code, "the task"), ...)
end

function tasks.verbs.parallel(...)
  local all = {}
  for at = 1, select("#", ...) do all[at] = tasks.verbs.async((select(at, ...))) end
  return table.unpack(tasks.join(all), 1, #all)
end

-- The rest is the director's.

--- Runs tasks until all wait. Those whose time has come, or that wait for a change, go first.
--- Gives whether any has run.
function tasks.run()
  local now = tasks.now()
  for _, timer in base.pairs(timers) do
    if timer.due <= now then timer.wake() end
  end
  local woken = watchers
  watchers = {}
  for _, waker in ipairs(woken) do waker() end
  local has_run = #ready > 0
  while #ready > 0 do
    local turn = ready
    ready = {}
    for _, task in ipairs(turn) do
      current, base.origin = task, task.origin
      assert(coroutine.resume(task.thread))
    end
  end
  current, base.origin = nil, nil
  return has_run
end

function tasks.next_timer()
  local first
  for _, timer in next, timers do first = math.min(first or timer.due, timer.due) end
  return first
end

function tasks.wants_each_step() return #watchers > 0 or #ready > 0 end
function tasks.all_have_ended() return next(unfinished) == nil end

--- The first operation that has failed with nobody to see it, and its error.
function tasks.unseen_failure()
  local _, first = base.next(unseen)
  if first then return first[1], first[2] end
end

--- A line for each task that waits, and for each other operation. Also the first place among them.
function tasks.describe_waits()
  local lines, first, told = {}, nil, {}
  local function add(where, text)
    first = first or where
    lines[#lines + 1] = ("%s %s"):format(where or "the script", text)
  end
  for _, task in base.pairs(waiting) do
    told[task.what] = true
    add(task.where, "waits for " .. task.what)
  end
  for _, each in base.pairs(unfinished) do
    if not rawget(each, "is_task") and not told[each.what] then
      add(each.where or nil, ("began %s, which has not ended"):format(each.what))
    end
  end
  return lines, first
end

return tasks
