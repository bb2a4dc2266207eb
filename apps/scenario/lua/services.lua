-- The verbs of services and their clients.

local actors = require "actors"
local base = require "base"
local ranks = require "ranks"

local services = { rank_verbs = {}, job_verbs = {} }
local verbs = services.rank_verbs

--- Waits for a verb. A wrong name or address is the script's mistake, and no failure of the run.
local function carry_out(rank, verb, fields, text)
  local outcome = table.pack(ranks.command(rank, verb, fields, text):result())
  if outcome[1] then return table.unpack(outcome, 2, outcome.n) end
  if outcome[2].code == "invalid_argument" then base.refuse("%s", outcome[2].message) end
  error(outcome[2], 0)
end

local function by_name(rank, verb, name, fields)
  fields = fields or {}
  fields.name = base.text(name, "the name")
  return carry_out(rank, verb, fields, ("%s %s"):format(verb, base.show(name)))
end

function verbs.run(rank, name) return by_name(rank, "run", name) end
function verbs.unpublish(rank, name) by_name(rank, "unpublish", name) end

function verbs.publish(rank, name, actor)
  by_name(rank, "publish", name, { target = actors.target(rank, actor) })
end

function verbs.publish_tag(rank, tag)
  carry_out(rank, "publish_tag", { tag = base.text(tag, "the tag") })
end

function services.job_verbs.listen(job, address)
  address = base.text(address or job.address or "127.0.0.1:0", "the address")
  local _, bound = base.next(job:each(function(rank)
    return carry_out(rank, "listen", { address = address }, "listen")
  end))
  job.address = bound or false
  return bound
end

function services.job_verbs.stop_serving(job)
  services.address_of(job, "the job")
  job:each(function(rank) carry_out(rank, "stop_serving", {}, "stop serving") end)
end

--- A check for a job that has listened, or an address.
function services.address_of(server, name)
  if base.kind_of(server) ~= "job" then return base.text(server, name .. ", if not a job,") end
  return server.address or base.refuse("%s does not listen: call job:listen() first", server)
end

function verbs.connect(rank, server)
  carry_out(rank, "connect", { address = services.address_of(server, "the server") }, "connect")
  rank.has_server = true
end

local function need_server(rank)
  if not rank.has_server then base.refuse("%s has no server: call connect first", rank) end
end

function verbs.lookup(rank, name)
  need_server(rank)
  return by_name(rank, "lookup", name)
end

function verbs.link(rank)
  need_server(rank)
  local is_connected, incarnation, transport = carry_out(rank, "link", {})
  return base.statistics { is_connected = is_connected, incarnation = incarnation,
    transport = transport }
end

local peer_class = base.class("peer", {}, function(self) return "peer " .. self.number end)

function verbs.peer_of(rank, actor)
  local number = carry_out(rank, "peer_of", { target = actors.target(rank, actor) })
  return setmetatable({ rank = rank, number = number, life = rank.job.life }, peer_class)
end

return services
