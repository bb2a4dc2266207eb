-- Jobs and their ranks, from start to end.

local actors = require "actors"
local base = require "base"
local checks = require "checks"
local faults = require "faults"
local ranks = require "ranks"
local services = require "services"
local tasks = require "tasks"
local watch = require "watch"
local wire = require "wire"

local jobs = { all = {}, verbs = {} }
--- The last job that is no client.
local latest

local function merged(into, ...)
  for _, more in ipairs { ... } do
    for name, method in pairs(more) do into[name] = method end
  end
  return into
end

local rank_class = base.class("rank", merged({
  statistics = function(self) return base.statistics(ranks.ask(self, "statistics")) end,
  lost_ranks = function(self) return { table.unpack(ranks.ask(self, "lost_ranks")) } end,
  is_alive = function(self) return not self.ending end,
}, actors.rank_verbs, faults.rank_verbs, require("channels").rank_verbs,
  require("memory").rank_verbs, require("teams").rank_verbs, services.rank_verbs), function(self)
  return #jobs.all > 1 and ("rank %d of job %d"):format(self.number, self.job.number)
    or ("rank %d"):format(self.number)
end)

local function start(job)
  job.life, job.unready, job.has_killed = {}, job.size, false
  job.ended = tasks.begin(("the end of job %d"):format(job.number), nil, true)
  job.started = tasks.begin(("the start of job %d"):format(job.number))
  for _, rank in pairs(job.ranks) do
    merged(rank, { pending = {}, inboxes = {}, subjects = { "statistics", "lost_ranks" },
      last = false, has_left = false, ending = false, is_paused = false, has_server = false })
  end
  ranks.host("start", { job = job.number })
  local has_started, cause = job.started:result()
  if not has_started then base.refuse("the job cannot start: %s", cause.message) end
end

local function close_ranks(job, cause)
  for _, rank in base.pairs(job.ranks) do ranks.close(rank, cause) end
end

local job_methods = {}

function job_methods.rank(self, number)
  return self.ranks[ranks.member_of(self)(number, "the rank")]
end

function job_methods.each(self, code, ...)
  tasks.act()
  base.code(code, "what each rank does")
  local all = {}
  for number, rank in base.pairs(self.ranks) do
    if not rank.ending then
      all[number] = tasks.start(("%s's part"):format(rank), code, rank, ...)
    end
  end
  return tasks.join(all)
end

function job_methods.quiesce(self)
  self:each(function(rank) rank:quiesce() end)
end

function job_methods.wait(self, limit)
  return self.ended:wait(limit)
end

function job_methods.finish(self)
  tasks.act()
  for _, rank in base.pairs(self.ranks) do
    for _, each in base.pairs(rank.pending) do
      if each.text ~= "monitor" then tasks.await(each) end
    end
  end
  for _, rank in base.pairs(self.ranks) do ranks.keep_answers(rank) end
  for number, rank in base.pairs(self.ranks) do
    if not rank.ending then
      host("command", { job = self.number, rank = number, verb = "finish" })
    end
    ranks.close(rank, base.failure("shutdown", "the job has finished"))
  end
  return self:wait()
end

function job_methods.restart(self)
  tasks.act()
  ranks.take_events()
  watch.check_invariants()
  local failure = self.ended.outcome and self.ended.outcome[2]
  -- A restart answers the loss of a rank that the script has killed, and no other failure.
  if self.has_killed and base.kind_of(failure) == "error" and failure.code == "peer_lost"
    and not failure.message:find("killed by SIG", 1, true) then
    self.ended:result()
  end
  host("note", { job = self.number, kind = "fault", text = "restart" })
  local cause = base.failure("killed", "the job was restarted")
  close_ranks(self, cause)
  tasks.settle(self.ended, false, cause)
  faults.apply(self, { rule = "clear" })
  self.network.is_cut = false
  start(self)
end

local job_class = base.class("job",
  merged(job_methods, require("files").job_verbs, services.job_verbs),
  function(self) return "job " .. self.number end)

local function settings(given, name)
  local all = {}
  for setting, value in base.pairs(base.typed "table" (given, name)) do
    if setting == "transport" or setting == "interface" or setting == "bind" then
      base.refuse("a script cannot set %s; with --real, --transport picks one", setting)
    end
    all[base.text(setting, "a setting's name")] = base.as_text(math.tointeger(value) or value)
  end
  return all
end

local job_options = {
  ranks = base.integer(1, 4096),
  ranks_per_host = base.integer(1, 4096),
  network = base.one_of { reliable = false, datagram = true },
  jitter = base.time,
  settings = settings,
}

local function add_job(options)
  tasks.act()
  options = merged({ ranks = 2, ranks_per_host = 0, settings = {}, args = {},
    datagrams = options.network or false,
    -- Bugs hide at every scale, so each seed has its own.
    jitter = faults.is_real and 0 or 1000 << math.random(0, 7) }, options)
  local job = setmetatable({ size = options.ranks, options = options, ranks = {}, address = false },
    job_class)
  job.number = ranks.host("add_job", options)
  job.network = setmetatable({ job = job, is_cut = false }, faults.network_class)
  job.disk = setmetatable({ job = job }, faults.disk_class)
  for number = 0, job.size - 1 do
    job.ranks[number] = setmetatable({ job = job, number = number }, rank_class)
  end
  jobs.all[job.number] = job
  if not options.server then
    latest = job
    merged(wire.globals, { network = job.network, disk = job.disk })
  end
  start(job)
  return job
end

function jobs.verbs.cluster(given)
  return add_job(base.options("cluster", given, job_options))
end

function jobs.verbs.application(given)
  local options = base.options("application", given,
    merged({ name = base.text, args = base.list_of(base.as_text) }, job_options))
  base.text(options.name, "name")
  return add_job(options)
end

function jobs.verbs.client(given)
  local options = base.options("client", given,
    { server = services.address_of, jitter = base.time, settings = settings })
  options.server = options.server
    or services.address_of(latest or base.refuse("client needs a server"), "the server")
  local rank = add_job(merged(options, { ranks = 1 })).ranks[0]
  rank:connect(options.server)
  return rank
end

function jobs.verbs.rank(number)
  if not latest then base.refuse("there is no job yet: call cluster first") end
  return latest:rank(number)
end

local events = {}

function events.ready(job)
  job.unready = job.unready - 1
  if job.unready == 0 then tasks.settle(job.started, true) end
end

function events.done(_, rank, event) ranks.finish(rank, event) end
function events.item(_, rank, event) ranks.add_item(rank, event.id, event.value, event.from) end
function events.print(_, rank, event) jobs.print(event.text, rank) end
function events.assert() checks.count() end

function events.left(_, rank, event)
  rank.last, rank.has_left = event.answers, true
end

function events.note(_, rank, event)
  ranks.add_item(rank, wire.actor_named(event.actor).notes, event.value)
end

function events.failure(_, rank, event)
  base.conclude(event.verdict or 1, ("on %s: %s"):format(rank, event.message), event.where)
end

function events.dead(_, rank)
  if not rank.ending then ranks.note(rank, "fault", "has ended") end
  ranks.close(rank, base.failure("killed", ("%s has ended"):format(rank)))
end

function events.ended(job, _, event)
  local cause = event.failure and base.failure(event.failure.code, event.failure.message)
  host("note", { job = job.number, kind = cause and "fault" or "step",
    text = cause and "the job fails: " .. tostring(cause) or "the job ends with " .. event.status })
  close_ranks(job, cause or base.failure("shutdown", "the job has ended"))
  if not job.started:done() then
    -- An application may end before all of its ranks have begun.
    tasks.settle(job.started, job.unready < job.size, cause)
  end
  -- Such a job is its one rank.
  if job.options.server and job.has_killed then job.ended.excused.peer_lost = true end
  tasks.settle(job.ended, not cause, cause or event.status)
  if not cause and event.status ~= 0 then
    tasks.must_be_seen(job.ended, base.failure("status", "it has ended with " .. event.status))
  end
end

function jobs.take(event)
  local job = jobs.all[event.job]
  actors.job = job
  events[event.event](job, job.ranks[event.rank], event)
end

ranks.on_event = jobs.take

function jobs.print(text, rank)
  host("note", { job = rank and rank.job.number, rank = rank and rank.number, kind = "step",
    text = text, is_printed = true })
end

--- Once the script has ended: mends each job that still runs, which must then end well.
function jobs.wind_down()
  for _, job in ipairs(jobs.all) do
    if not job.ended:done() then
      -- With no rank left, there is nothing to check.
      local any_lives = false
      faults.apply(job, { rule = "clear" })
      for _, rank in base.pairs(job.ranks) do
        rank:resume()
        any_lives = any_lives or not rank.ending
      end
      local status = 0
      if any_lives then status = job.options.name and job:wait() or job:finish() end
      if status ~= 0 then
        base.fail(checks.mismatch(("%s has not ended well"):format(job), 0, status))
      end
      job.ended.excused.peer_lost = true
    end
  end
end

return jobs
