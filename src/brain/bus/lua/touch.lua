-- Each call counts as activity and against its token's rate, and reads the caller's notices.
-- They stay in Redis unless `collects`.
-- Returns {1 if over the rate, Redis's epoch, notices}.
local active, notices, epoch, rate = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local idle_ms, collects, most_calls = ARGV[1], ARGV[2] == '1', tonumber(ARGV[3])
-- include: clock

local calls = most_calls > 0 and redis.call('INCR', rate) or 0
if calls == 1 then redis.call('PEXPIRE', rate, 1000) end
redis.call('PEXPIRE', active, idle_ms)
-- The epoch is new whenever Redis has been wiped.
local since = redis.call('SET', epoch, time[1] .. time[2], 'NX', 'GET') or time[1] .. time[2]
local over = calls > most_calls
if over then return {1, since, {}} end
local found = collects and redis.call('LPOP', notices, 20) or redis.call('LRANGE', notices, 0, 19)
return {0, since, found}
