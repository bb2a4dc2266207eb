-- A store, its clients, and a load that knows what each key must hold.

local store = {}

function store.start(ranks, kind, ranks_per_host)
  local job = cluster { ranks = ranks, network = kind, ranks_per_host = ranks_per_host,
    settings = { on_failure = "continue", workers = math.random(1, 2), log_level = "error",
      failure_timeout = ranks_per_host and "1s" } }
  job:each(function(each) each:run("store") end)
  job:listen()
  return job
end

--- Gives `ask(verb, key, value)` of a new client, and its rank.
function store.connect(job)
  local home = client { server = job, settings = { log_level = "error" } }
  local user = home:spawn("user", job.address)
  return function(verb, key, value) return user:request(verb, key or "", value or "") end, home
end

function store.await_copies(ask, ranks)
  wait_until(function()
    local living, copies = ask("count")
    return living == ranks and copies == math.min(ranks, 2)
  end)
end

--- Only this lane writes its keys, so each answer is known. No operation may fail.
local function lane(load, ask, name)
  while not load.is_over do
    -- A new key is never written again, so its loss cannot be covered up.
    local is_new = math.random(3) == 1
    local key = name .. (is_new and "new" .. load.done or math.random(3))
    local verb = is_new and "put" or ({ "put", "put", "get", "del" })[math.random(4)]
    local before, value = load.values[key] or false, "value " .. load.done
    local answer = ask(verb, key, verb == "put" and value or nil)
    if verb == "get" then
      expect_equal(answer, before, key)
    elseif verb == "del" then
      expect_equal(answer, before ~= false, key)
      load.values[key] = false
    else
      load.values[key] = value
    end
    load.done = load.done + 1
  end
end

--- Starts three lanes on each of two clients. `values` has what the store holds already.
function store.load(job, values)
  local load, lanes = { values = values or {}, done = 0, is_over = false }, {}
  local users = { (store.connect(job)), (store.connect(job)) }
  for at = 1, 6 do lanes[at] = async(lane, load, users[at % 2 + 1], at .. "/") end
  load.ask = users[1]

  function load.run(count)
    local goal = load.done + count
    wait_until(function()
      for _, each in ipairs(lanes) do
        if each:done() then each:wait() end
      end
      return load.done >= goal
    end)
  end

  --- Ends it, and reads everything back through a new client.
  function load.check()
    load.is_over = true
    for _, each in ipairs(lanes) do each:wait() end
    local ask, reads, held = store.connect(job), {}, 0
    for key, value in pairs(load.values) do
      held = held + (value and 1 or 0)
      table.insert(reads, async(function() expect_equal(ask("get", key), value, key) end))
    end
    for _, each in ipairs(reads) do each:wait() end
    expect_equal(select(3, ask("count")), held)
  end
  return load
end

return store
