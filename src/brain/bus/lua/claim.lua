-- arq's claim and its read of the job, for the oldest jobs that are due and that nobody holds.
-- Returns {id, score, times started, payload} for each.
local queue = KEYS[1]
local job_prefix, running_prefix, tries_prefix = ARGV[1], ARGV[2], ARGV[3]
local lease_ms, slots = ARGV[4], tonumber(ARGV[5])
-- include: clock
local claimed, passed = {}, 0
repeat
  local page = redis.call('ZRANGEBYSCORE', queue, '-inf', now, 'WITHSCORES', 'LIMIT', passed, 32)
  for i = 1, #page, 2 do
    local id = page[i]
    if redis.call('EXISTS', job_prefix .. id) == 0 then
      redis.call('ZREM', queue, id) -- Its caller has stopped waiting.
    else
      passed = passed + 1
      if redis.call('SET', running_prefix .. id, '1', 'NX', 'PX', lease_ms) then
        local tries = redis.call('INCR', tries_prefix .. id)
        redis.call('EXPIRE', tries_prefix .. id, 86400)
        table.insert(claimed, {id, page[i + 1], tries, redis.call('GET', job_prefix .. id)})
        if #claimed == slots then return claimed end
      end
    end
  end
until #page < 64
return claimed
