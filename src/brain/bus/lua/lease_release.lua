-- Ends the caller's leases on all the targets, or on none.
-- include: leases

local found = {}
for i, target in ipairs(asked.targets) do
  local other
  for _, lease in ipairs(overlapping(target)) do
    if same_path(target, lease.target) then found[i] = lease else other = lease end
  end
  local lease = found[i]
  if not lease then return answer({refused = 'unheld', file = target.file, lease = other}) end
  if not is_mine(lease) then return answer({refused = 'foreign', file = target.file, lease = lease}) end
  if asked.token ~= '' and asked.token ~= lease.token then
    return answer({refused = 'stale', file = target.file, lease = lease})
  end
end
for _, lease in ipairs(found) do
  -- Only the last holder's note is kept.
  local name = lease.target.prefix .. '\0' .. lease.target.file
  redis.call('ZREMRANGEBYLEX', hand_overs, '[' .. name .. '\0', '(' .. name .. '\1')
  if asked.note ~= '' then
    local note = {target = lease.target, content = asked.note, author = asked.agent, session = asked.session, at = now}
    redis.call('ZADD', hand_overs, 0, name .. '\0' .. cjson.encode(note))
    redis.call('PEXPIRE', hand_overs, KEPT_MS)
  end
end
free(found)
return answer({})
