-- A gateway says that its session is alive. Returns 1 if it had been missed.
local team, present, missing, release = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local session, teammate, ttl_ms, version = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local before = redis.call('SET', present, teammate, 'PX', ttl_ms, 'GET')
redis.call('SET', release, version, 'PX', ttl_ms)
redis.call('DEL', missing)
redis.call('SADD', team, session)
redis.call('PEXPIRE', team, 60000)
return before and 0 or 1
