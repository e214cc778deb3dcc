-- Takes a waiter out of the line, and wakes whoever was behind it.
-- include: leases

if redis.call('HDEL', waiters, asked.id) == 1 then wake(asked.targets) end
return answer({})
