-- Runs a script: its tasks and the jobs take turns until it has ended, or cannot go on.

local base = require "base"
local checks = require "checks"
local faults = require "faults"
local jobs = require "jobs"
local ranks = require "ranks"
local sandbox = require "sandbox"
local tasks = require "tasks"
local watch = require "watch"

local most_lines = 24
local assertions = 0
--- Each script's lines, by its name.
local scripts = {}

function base.conclude(verdict, message, where)
  host("conclude", { verdict = verdict, message = message, where = where or nil })
end

function checks.count()
  assertions = assertions + 1
  host("assert")
end

function checks.source_at(where)
  local name, line = where:match("^(.*):(%d+)$")
  return scripts[name][tonumber(line)]
end

--- `name` is as the user wrote it, which is from `home`.
local function load_script(name, home, globals)
  local file, cause = io.open(name:match("^/") and name or home .. "/" .. name)
  local text
  if file then text, cause = file:read((16 << 20) + 1) end
  if not file or cause then
    base.refuse("cannot read %s: %s", name, cause:match("[^:]*$"):gsub("^ ", ""))
  end
  file:close()
  if text and #text > 16 << 20 then base.refuse("%s is larger than 16 MiB", name) end
  text = (text or ""):gsub("^\xEF\xBB\xBF", ""):gsub("^#![^\n]*", "")
  scripts[name] = {}
  for line in text:gmatch("[^\n]*") do table.insert(scripts[name], line) end
  -- With a variable to close, a last `return f()` is no tail call, and so keeps its line.
  text = "local _keeps_its_frame <close> = nil; " .. text
  local code = load(text, "@" .. name, "t", globals)
  if code then return code end
  -- The name itself may look like a line's number.
  local _, complaint = load(text, "=", "t")
  local line, rest = complaint:match("^:(%d+): (.*)$")
  base.conclude(2, rest or complaint, line and name .. ":" .. line)
end

local function fail_if_unseen()
  local operation, cause = tasks.unseen_failure()
  if not operation then return end
  base.fail(("%s has failed, and the script has not looked\n%s"):format(operation.what, cause),
    cause.where or operation.where)
end

local function fail_waiting(headline)
  local lines, where = tasks.describe_waits()
  if #lines > most_lines then
    lines[most_lines] = ("and %d more"):format(#lines - most_lines + 1)
  end
  local text = headline .. "\n" .. table.concat(lines, "\n", 1, math.min(#lines, most_lines))
  for _, job in ipairs(jobs.all) do
    local shown = 0
    for line in (job.ended:done() and "" or host("waits", { job = job.number })):gmatch("[^\n]+") do
      shown = shown + 1
      if shown <= most_lines then
        text = ("%s\n%s%s"):format(text, #jobs.all > 1 and tostring(job) .. ": " or "", line)
      end
    end
  end
  base.fail(text, where)
end

--- A number that changes whenever a program does anything, or nothing if one has a timer.
local function mark_of_progress()
  local mark = host("messages")
  for _, job in ipairs(jobs.all) do
    for _, rank in pairs(job.ranks) do
      local statistics = not rank.ending and not rank.last and ranks.try_to_ask(rank, "statistics")
      if statistics and statistics.timers > 0 then return nil end
      mark = mark + (statistics and statistics.actor_turns or 0)
    end
  end
  return mark
end

local function run_until_ended(main)
  local quiet_since, mark = tasks.now(), nil
  while true do
    if tasks.run() then watch.check_invariants() end
    if main:done() then
      local has_ended, cause = main:result()
      if not has_ended then base.fail(tostring(cause), cause.where) end
      if tasks.all_have_ended() then return end
    end
    local now, timer = tasks.now(), tasks.next_timer()
    if now >= watch.limits.time then
      fail_waiting(("the script has not ended within its limit of %g s on the cluster's clock")
        :format(watch.limits.time / 1e9))
    end
    -- The first look only takes the mark.
    if not timer and now - quiet_since >= watch.limits.stall // 2 then
      local before = mark
      quiet_since, mark = now, mark_of_progress()
      if mark and mark == before then
        fail_if_unseen()
        fail_waiting("the run can no longer advance")
      end
    end
    local limit = math.min(timer or quiet_since + watch.limits.stall // 2, watch.limits.time)
    local is_eager = watch.has_invariants() or tasks.wants_each_step()
    local events, overtime = host("advance", { limit = limit, is_eager = is_eager })
    if overtime then fail_waiting(overtime) end
    if timer or #events > 0 then quiet_since, mark = tasks.now(), nil end
    for _, event in ipairs(events) do jobs.take(event) end
    -- Before a task can undo what the step has done.
    watch.check_invariants()
  end
end

return function(run)
  faults.is_real, watch.real_limit = run.is_real, run.is_real and run.timeout or nil
  local folder = run.path:match("^(.*/)") or ""
  local verbs = { seed = run.seed, real = run.is_real,
    folder = (folder:match("^/") and folder or run.home .. "/" .. folder):sub(1, -2) }
  for _, module in ipairs { jobs, tasks, watch } do
    for name, verb in pairs(module.verbs) do verbs[name] = verb end
  end
  local globals = sandbox(verbs, run.seed, jobs.print,
    "there is no verb or global %s")
  local modules = {}
  globals.require = base.exact("require", function(name)
    name = folder .. base.text(name, "the module") .. ".lua"
    modules[name] = modules[name] or { load_script(name, run.home, globals)() }
    return modules[name][1]
  end)

  local script = load_script(run.path, run.home, globals)
  host("enter")
  run_until_ended(tasks.start("the script", script))
  fail_if_unseen()
  watch.stop_invariants()
  run_until_ended(tasks.start("the end of the jobs", jobs.wind_down))
  ranks.take_events()
  fail_if_unseen()
  if assertions == 0 then base.fail("the script asserts nothing") end
end
