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

--- For a line such as `expect(a == b)`, evaluates both sides again.
local function sides_of_comparison()
  local where = script_line()
  local line = where and checks.source_at(where) or ""
  local inside = (line:match("%f[%w_]expect%s*(%b())") or "()"):sub(2, -2)
  local left, operator, right = inside:match("^(.-)%s*([=~<>]=?)%s*(.+)$")
  local bare = inside:gsub('%b""', "")
  if not left or bare:find("%f[%w_]and%f[^%w_]") or bare:find("%f[%w_]or%f[^%w_]") then return end
  local code = load(("return (%s), %s"):format(left, right), "=sides", "t", scope_of_caller())
  checks.is_only_looking = true
  local has_values, actual, expected = pcall(code)
  if not has_values then return end
  return (operator == "==" and "" or operator .. " ") .. base.show(expected), base.show(actual)
end

checks.verbs = {}

function checks.verbs.expect(condition, message)
  checks.count()
  if type(condition) == "function" then
    base.refuse("expect takes a value; eventually and always take a function")
  end
  if condition then return condition end
  local expected, actual = sides_of_comparison()
  base.fail(checks.mismatch(tostring(message or "the expectation does not hold"),
    expected or "true", actual or base.show(condition)))
end

function checks.verbs.expect_equal(actual, expected, message)
  checks.count()
  local path, found, wanted = difference(actual, expected, 0)
  if not path then return end
  local text = checks.mismatch(tostring(message or "the values differ"), base.show(expected),
    base.show(actual))
  if path ~= "" then
    text = ("%s\nat %s: %s instead of %s"):format(text, path, base.show(found), base.show(wanted))
  end
  base.fail(text)
end

function checks.verbs.expect_error(wanted, code, ...)
  checks.count()
  base.text(wanted, "the error")
  local outcome = table.pack(pcall(base.code(code, "what is to fail"), ...))
  local cause = outcome[2]
  if outcome[1] then
    base.fail(checks.mismatch("nothing has failed", "the error " .. base.show(wanted),
      outcome.n > 1 and base.show_all(table.unpack(outcome, 2, outcome.n)) or "success"))
  end
  if not tostring(cause):find(wanted, 1, true) then
    base.fail(checks.mismatch("the error is another", base.show(wanted), tostring(cause)))
  end
  return cause
end

--- As xpcall's handler: an error of Lua's own ends the run, with its place.
function checks.on_error(cause)
  if base.kind_of(cause) == "error" then
    cause.where = cause.where or script_line()
    return cause
  end
  local text = type(cause) == "string" and cause:gsub("^[^\n]-:%d+: ", "", 1) or base.show(cause)
  base.fail(text)
end

return checks
