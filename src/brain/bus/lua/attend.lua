-- A gateway says that its session is alive. Returns 1 if it had been missed.
local team, present, missing = KEYS[1], KEYS[2], KEYS[3]
local session, teammate, ttl_ms = ARGV[1], ARGV[2], ARGV[3]

local before = redis.call('SET', present, teammate, 'PX', ttl_ms, 'GET')
redis.call('DEL', missing)
redis.call('SADD', team, session)
redis.call('PEXPIRE', team, 60000)
return before and 0 or 1
