-- A script's values on their way to and from ranks. A packed one is a boolean, a number, a text, a
-- list, or a record whose "$" says what it stands for.

local base = require "base"

local wire = {}

--- Each interpreter sets these two: what gives the object for an actor's packed name, and the
--- globals of an unpacked function.
wire.actor_named, wire.globals = nil, nil

local deepest = 60

local tagged_class = {
  kind = "tagged value",
  __tostring = function(self) return self.text end,
}
local atoms = {}

function wire.atom(name)
  if not base.text(name, "an atom's name"):match("^[%w_ ]+$") or #name > 10 then
    base.refuse("an atom has 1 to 10 letters, digits, spaces or _, unlike %s", base.show(name))
  end
  atoms[name] = atoms[name] or setmetatable(
    { packed = { ["$"] = "atom", name = name }, text = ("atom(%q)"):format(name) }, tagged_class)
  return atoms[name]
end

function wire.int64(number)
  number = base.any_integer(number, "int64's argument")
  return setmetatable({ packed = { ["$"] = "int64", number = number }, text = tostring(number) },
    tagged_class)
end

function wire.value(name, ...)
  local packed = { ["$"] = "value", name = base.text(name, "name"), arguments = wire.pack_all(...) }
  return setmetatable({ packed = packed, text = ("%s(%s)"):format(name, base.show_all(...)) },
    tagged_class)
end

local pack

--- With copies of the locals that it uses. `seen` numbers the functions, which may use each other.
local function pack_function(code, seen, depth)
  if seen[code] then return { ["$"] = "again", number = seen[code] } end
  if debug.getinfo(code, "S").source:sub(1, 1) ~= "@" then
    base.refuse("only the script's own functions can go to a rank")
  end
  seen.count = seen.count + 1
  seen[code] = seen.count
  local packed = { ["$"] = "function", number = seen.count, code = string.dump(code),
    upvalues = {} }
  for at = 1, debug.getinfo(code, "u").nups do
    local name, value = debug.getupvalue(code, at)
    packed.upvalues[at] = name == "_ENV" and { ["$"] = "globals" } or pack(value, seen, depth + 1)
  end
  return packed
end

function pack(value, seen, depth)
  if value == nil then return { ["$"] = "nil" } end
  if depth > deepest then
    base.refuse("a value that goes to a rank nests at most %d deep", deepest)
  end
  if type(value) == "function" then return pack_function(value, seen, depth) end
  if type(value) ~= "table" then return value end
  local kind = base.kind_of(value)
  if kind then
    return rawget(value, "packed") or base.refuse("this %s cannot go to a rank", kind)
  end
  local items = {}
  if base.is_list(value) then
    for at, each in ipairs(value) do items[at] = pack(each, seen, depth + 1) end
    return items
  end
  for key, each in base.pairs(value) do
    items[#items + 1] = { pack(key, seen, depth + 1), pack(each, seen, depth + 1) }
  end
  return { ["$"] = "map", pairs = items }
end

local function unpack(packed, seen)
  if type(packed) ~= "table" then return packed end
  local kind, made = packed["$"], {}
  if kind == nil then
    for at, each in ipairs(packed) do made[at] = unpack(each, seen) end
  elseif kind == "map" then
    for _, pair in ipairs(packed.pairs) do
      local key = unpack(pair[1], seen)
      made[key] = unpack(pair[2], seen)
    end
  elseif kind == "function" then
    made = assert(load(packed.code, nil, "b"))
    seen[packed.number] = made
    for at, each in ipairs(packed.upvalues) do debug.setupvalue(made, at, unpack(each, seen)) end
  elseif kind == "again" then
    return seen[packed.number]
  elseif kind == "globals" then
    return wire.globals
  elseif kind == "actor" then
    return wire.actor_named(packed)
  elseif kind == "atom" then
    return wire.atom(packed.name)
  elseif kind == "value" then
    return setmetatable({ packed = packed, text = packed.name .. "(...)" }, tagged_class)
  else
    return packed.number
  end
  return made
end

function wire.pack(value)
  return pack(value, { count = 0 }, 0)
end

function wire.unpack(packed)
  return unpack(packed, {})
end

--- Calls `visit` with each actor that a packed value names.
function wire.each_actor(packed, visit)
  if type(packed) ~= "table" then return end
  if packed["$"] == "actor" then return visit(wire.actor_named(packed)) end
  for _, each in next, packed do wire.each_actor(each, visit) end
end

function wire.pack_all(...)
  local all, packed = table.pack(...), {}
  for at = 1, all.n do packed[at] = wire.pack(all[at]) end
  return packed
end

function wire.unpack_all(packed)
  local all = {}
  for at, each in ipairs(packed) do all[at] = wire.unpack(each) end
  return table.unpack(all, 1, #packed)
end

return wire
