-- Follows git: ends the automatic leases whose files have been committed, and notes the branch
-- that a work tree is on now.
-- include: leases

local committed, ended = {}, {}
for _, ticket in ipairs(asked.committed) do committed[ticket] = true end
for _, lease in ipairs(all_in_force()) do
  if lease.ticket and committed[lease.ticket] then
    ended[#ended + 1] = lease
  elseif asked.worktree and lease.worktree == asked.worktree and lease.branch ~= asked.branch then
    lease.branch = asked.branch
    redis.call('HSET', held, lease.target.file, cjson.encode(lease))
  end
end
free(ended)
return answer({})
