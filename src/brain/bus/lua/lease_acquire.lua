-- Grants all the targets or none. A caller that may wait gets a place in line instead.
-- include: leases
local last_token = KEYS[5]

-- A withdrawal travels on another connection, and may get here first.
if redis.call('EXISTS', WAKE .. asked.id .. ':withdrawn') == 1 then return answer({again_in = asked.wait_ms}) end

-- Tokens follow the clock in microseconds, so they keep rising after a wipe.
local function next_token()
  local token = math.max(time[1] * 1e6 + time[2], (redis.call('GET', last_token) or 0) + 1)
  token = string.format('%.0f', token)
  redis.call('SET', last_token, token, 'PX', KEPT_MS)
  return token
end

local function holds_any_of(targets)
  for _, target in ipairs(targets) do
    for _, lease in ipairs(overlapping(target)) do
      if is_mine(lease) then return true end
    end
  end
  return false
end

local blocker, own = nil, {}
for i, target in ipairs(asked.targets) do
  for _, lease in ipairs(overlapping(target)) do
    if not is_mine(lease) then
      blocker = blocker or lease
    elseif same_path(target, lease.target) then
      own[i] = lease
    end
  end
end

-- Nobody overtakes a waiter, except one whose leases the waiter is waiting for: that would deadlock.
local ahead, place, passed = nil, nil, false
for _, waiter in ipairs(line()) do
  if waiter.id == asked.id then
    place = waiter
  elseif not place and any_overlap(waiter.targets, asked.targets) then
    if holds_any_of(waiter.targets) then passed = true else ahead = ahead or waiter end
  end
end

if blocker or ahead then
  local again_at = math.min(blocker and blocker.soonest_end or ahead.back_by, now + asked.wait_ms)
  if asked.wait_ms > 0 then
    redis.call('HSET', waiters, asked.id, cjson.encode({
      id = asked.id, ticket = place and place.ticket or next_token(), targets = asked.targets,
      agent = asked.agent, session = asked.session, attended = asked.attended, holds = passed,
      branch = asked.branch, back_by = again_at + TURN_MS}))
    redis.call('PEXPIRE', waiters, 120000)
  elseif place then
    redis.call('HDEL', waiters, asked.id)
    wake(asked.targets)
  end
  return answer({
    blocker = blocker, ahead = ahead and ahead.agent, ahead_branch = ahead and ahead.branch,
    again_in = again_at - now})
end

local renewal = true
for i in ipairs(asked.targets) do
  renewal = renewal and own[i] and own[i].session == asked.session and own[i].token == own[1].token
end
local token, granted = renewal and own[1].token or next_token(), {}
redis.call('SET', ACTIVE .. asked.session, '1', 'PX', asked.idle_ms)
-- Just after a wipe or a pause no heartbeat is on record, so the request itself counts as one.
local vouched_until = asked.attended and not is_present(asked.session) and now + asked.present_ms or nil
for i, target in ipairs(asked.targets) do
  local before = own[i]
  if before then remove(before) end
  granted[i] = {
    target = target, agent = asked.agent, session = asked.session, attended = asked.attended,
    vouched_until = vouched_until, terminal = asked.terminal,
    branch = asked.branch, worktree = asked.worktree,
    -- Only a new lease is given back with its attempt, and only an automatic one ends by a commit.
    attempt = not before and asked.id or nil,
    ticket = (not before or before.ticket) and asked.tickets[target.file] or nil,
    token = token, acquired_at = before and before.acquired_at or now,
    reason = asked.reason ~= '' and asked.reason or before and before.reason or nil,
    fixed_end = asked.ttl_ms > 0 and now + asked.ttl_ms or nil}
  redis.call('HSET', held, target.file, cjson.encode(granted[i]))
  redis.call('ZADD', index, 0, target.prefix .. '\0' .. target.file)
  granted[i].expires_at = ends(granted[i])
end
redis.call('PEXPIRE', held, KEPT_MS)
redis.call('PEXPIRE', index, KEPT_MS)
redis.call('SADD', asked.leased_in, asked.project)
redis.call('PEXPIRE', asked.leased_in, KEPT_MS)
if place then
  redis.call('HDEL', waiters, asked.id)
  wake(asked.targets)
end
return answer({
  granted = granted, hand_overs = hand_overs_on(asked.targets),
  has_memories = may_have_memories(asked.targets)})
