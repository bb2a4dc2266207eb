-- Of the two sides of a partition, only the majority gets a team.
local job = cluster {
  ranks = 5, ranks_per_host = 1, network = "datagram",
  settings = { on_failure = "continue", failure_timeout = "1s" },
}
sleep("100ms")
network:partition { 0, 3 }
eventually(function() return #rank(1):lost_ranks() == 2 and #rank(0):lost_ranks() == 3 end)
job:each(function(each)
  if each.number == 0 or each.number == 3 then
    expect_error("peer_lost", each.shrink, each)
    each:kill()
  else
    expect_equal(each:shrink().members, { 1, 2, 4 })
  end
end)
