-- arq's enqueue in one round trip, plus the bell that wakes a worker. Sending again is harmless.
local queue, bell, ready, job, replies = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local id, payload, ttl_ms = ARGV[1], ARGV[2], ARGV[3]
local max_depth, needs_worker = tonumber(ARGV[4]), ARGV[5] == '1'
-- include: clock

-- The caller's next command waits for the reply, so an empty one has to let it go.
local function refuse(why)
  if replies then
    redis.call('RPUSH', replies, '')
    redis.call('PEXPIRE', replies, 10000)
  end
  return why
end
if needs_worker and redis.call('EXISTS', ready) == 0 then return refuse('unattended') end
if redis.call('EXISTS', job) == 1 then return 'queued' end
if redis.call('ZCARD', queue) >= max_depth then return refuse('full') end
redis.call('SET', job, payload, 'PX', ttl_ms)
redis.call('ZADD', queue, now, id)
if redis.call('RPUSH', bell, id) > max_depth then redis.call('LPOP', bell) end
redis.call('PEXPIRE', bell, 60000)
return 'queued'
