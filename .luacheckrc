std = "lua54"
max_line_length = 100

-- What the program gives its own modules.
files["apps/scenario/lua"] = { read_globals = { "host", "script_line" } }

-- What docs/scenario-reference.md gives a script, and the code that it sends to ranks.
local script = {
  read_globals = {
    "always", "application", "async", "atom", "client", "cluster", "disk", "eventually", "expect",
    "expect_equal", "expect_error", "folder", "int64", "limits", "network", "now", "parallel",
    "payload", "rank", "real", "seed", "sleep", "this_rank", "value", "wait_until",
  },
  globals = { "state" },
}
files["tests/scenarios"] = script
files["apps/examples"] = script
files["apps/odeon/starter"] = script
