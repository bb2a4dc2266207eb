-- The assertions that hold now, or fail the run.

local base = require "base"

local checks = {}

--- Each interpreter sets the first. The second gives the text of "FILE:LINE", where it can.
checks.count, checks.source_at = nil, function() end
--- While it is set, no verb may wait or act.
checks.is_only_looking = false

--- Gives nothing if they are equal. Otherwise the path to a place where they are not, and both
--- values there.
local function difference(actual, expected, depth)
  actual, expected = base.plain(actual), base.plain(expected)
  if actual == expected then return end
  local function is_data(value) return type(value) == "table" and not base.kind_of(value) end
  if depth > 60 or not (is_data(actual) and is_data(expected)) then return "", actual, expected end
  for _, side in ipairs { expected, actual } do
    for key in base.pairs(side) do
      local path, found, wanted = difference(actual[key], expected[key], depth + 1)
      if path then return ("[%s]%s"):format(base.show(key), path), found, wanted end
    end
  end
end

function checks.mismatch(headline, expected, actual)
  return ("%s\nexpected: %s\nactual:   %s"):format(headline, expected, actual)
end

--- The locals of the script's innermost function, in front of its globals.
local function scope_of_caller()
  local level = 1
  while debug.getinfo(level, "S").source:sub(1, 1) ~= "@" do level = level + 1 end
  local names, code = {}, debug.getinfo(level, "f").func
  for at = 1, debug.getinfo(code, "u").nups do
    local name, value = debug.getupvalue(code, at)
    names[name] = { value }
  end
  for at = 1, math.huge do
    local name, value = debug.getlocal(level, at)
    if not name then break end
    names[name] = { value }
  end
  return setmetatable({}, { __index = function(_, name)
    if names[name] then return names[name][1] end
    return assert(rawget(names._ENV[1], name))
  end })
end

local is_pure = {}
for _, library in ipairs { string, math, utf8,
  { table.concat, table.unpack, table.pack, tonumber, type, select, rawequal, rawget, rawlen } } do
  for _, each in pairs(library) do is_pure[each] = each ~= math.random end
end

--- Gives what pcall would. It fails at a function that may give another value the second time.
local function evaluate_again(code)
  local thread, is_trusted = coroutine.create(code), true
  debug.sethook(thread, function()
    local callee, caller = debug.getinfo(2, "Sf"), debug.getinfo(3, "S")
    if callee.source:sub(1, 1) == "@"
      or callee.what == "C" and caller.source == "=sides" and not is_pure[callee.func] then
      is_trusted = false
      error("not to be called again", 0)
    end
  end, "c")
  checks.is_only_looking = true
  local has_ended, actual, expected = coroutine.resume(thread)
  checks.is_only_looking = false
  return has_ended and is_trusted, actual, expected
end

--- For a line whose one `expect` has a comparison, gives the texts of its sides and operator.
local function comparison_in(line)
  if select(2, line:gsub("%f[%w_]expect%f[^%w_]", "")) ~= 1 then return end
  local inside = (line:match("%f[%w_]expect%s*(%b())") or "()"):sub(2, -2)
  local left, operator, right = inside:match("^(.-)%s*([=~<>]=?)%s*(.+)$")
  local bare = inside:gsub('%b""', "")
  if not left or bare:find("%f[%w_]and%f[^%w_]") or bare:find("%f[%w_]or%f[^%w_]")
    or bare:find("...", 1, true) or not load("return " .. left) then
    return
  end
  return left, operator, right
end

--- For a line such as `expect(a == b)`, evaluates both sides again. Gives nothing unless they can
--- be trusted to be the values that were compared.
local function sides_of_comparison()
  local call = debug.getinfo(2, "nt")
  if call.istailcall or call.name ~= "expect" then return end
  local left, operator, right = comparison_in(checks.source_at(script_line()) or "")
  if not left then return end
  local code = load(("return (%s), %s"):format(left, right), "=sides", "t", scope_of_caller())
  local compare = load(("local one, other = ...; return one %s other"):format(operator))
  if not code or not compare then return end
  local has_values, actual, expected = evaluate_again(code)
  if not has_values or select(2, pcall(compare, actual, expected)) ~= false then return end
  return (operator == "==" and "" or operator .. " ") .. base.show(expected), base.show(actual)
end

--- Gives the value, or refuses an operation, which would be true whatever becomes of it.
function checks.truth(value, where)
  if base.kind_of(value) and getmetatable(value).is_operation then
    base.conclude(2, ("%s is an operation, and so always true: ask its wait(), result() or done()")
      :format(value), where or base.line())
  end
  return value
end

checks.verbs = {}

--- It takes any further values, since a call such as `text:find(...)` gives several.
function checks.verbs.expect(condition, ...)
  checks.count()
  if type(condition) == "function" then
    base.refuse("expect takes a value; eventually and always take a function")
  end
  if checks.truth(condition) then return condition end
  local expected, actual = sides_of_comparison()
  base.fail(checks.mismatch(base.as_text(... or "the expectation does not hold"),
    expected or "true", actual or base.show(condition)))
end

function checks.verbs.expect_equal(actual, expected, message)
  checks.count()
  local path, found, wanted = difference(actual, expected, 0)
  if not path then return end
  local text = checks.mismatch(base.as_text(message or "the values differ"), base.show(expected),
    base.show(actual))
  if path ~= "" then
    text = ("%s\nat %s: %s instead of %s"):format(text, path, base.show(found), base.show(wanted))
  end
  base.fail(text)
end

--- An error as text, less the "FILE:LINE: " that Lua puts in front. The file may have such a name.
local function without_place(cause)
  local text = base.as_text(cause)
  if type(cause) ~= "string" then return text end
  for level = 1, 20 do
    local name = (debug.getinfo(level, "S") or {}).short_src
    local rest = name and text:sub(1, #name) == name and text:match("^:%d+: (.*)$", #name + 1)
    if rest then return rest end
  end
  return (text:gsub("^[^\n]-:%d+: ", "", 1))
end

function checks.verbs.expect_error(wanted, code, ...)
  checks.count()
  base.text(wanted, "the error")
  base.code(code, "what is to fail")
  local outcome = table.pack(xpcall(code, checks.unless_mistake, ...))
  local cause = outcome[2]
  if outcome[1] then
    base.fail(checks.mismatch("nothing has failed", "the error " .. base.show(wanted),
      outcome.n > 1 and base.show_all(table.unpack(outcome, 2, outcome.n)) or "success"))
  end
  if not without_place(cause):find(wanted, 1, true) then
    base.fail(checks.mismatch("the error is another", base.show(wanted), base.as_text(cause)))
  end
  return cause
end

--- As xpcall's handler: an error of Lua's own ends the run, with its place.
function checks.on_error(cause)
  if base.kind_of(cause) == "error" then
    cause.where = cause.where or base.line()
    return cause
  end
  base.fail(without_place(cause))
end

--- As xpcall's handler: lets through what was raised on purpose. A mistake, such as indexing nil,
--- ends the run.
function checks.unless_mistake(cause)
  local raiser = debug.getinfo(2, "f").func
  if type(cause) ~= "string" or (raiser == error or raiser == assert) and not base.is_module(3) then
    return cause
  end
  base.fail(without_place(cause))
end

return checks
