-- Takes over the leases of another project, whose keys are `asked.from`. One that overlaps a lease
-- here ends, as all do if their files have other names here.
-- include: leases

local their_held, their_index, their_waiters, their_hand_overs = unpack(asked.from)
for _, stored in ipairs(redis.call('HVALS', their_held)) do
  local lease = cjson.decode(stored)
  local _, soonest_end = ends(lease)
  if soonest_end > now then
    local rivals = overlapping(lease.target)
    if asked.same_names and #rivals == 0 then
      redis.call('HSET', held, lease.target.file, stored)
      redis.call('ZADD', index, 0, lease.target.prefix .. '\0' .. lease.target.file)
      redis.call('SADD', asked.leased_in .. lease.session, asked.project)
      redis.call('PEXPIRE', asked.leased_in .. lease.session, KEPT_MS)
    else
      tell(lease.session, 'Your lease on ' .. cjson.encode(lease.target.file)
        .. ' has ended: its project was merged into another. Acquire it again before you edit.')
    end
  end
end
if asked.same_names then redis.call('ZUNIONSTORE', hand_overs, 2, hand_overs, their_hand_overs) end
for _, key in ipairs({held, index, hand_overs}) do redis.call('PEXPIRE', key, KEPT_MS) end
-- Each waiter's gateway then asks here.
for _, waiter in ipairs(redis.call('HKEYS', their_waiters)) do
  redis.call('RPUSH', WAKE .. waiter, '1')
  redis.call('PEXPIRE', WAKE .. waiter, 5000)
end
redis.call('DEL', their_held, their_index, their_waiters, their_hand_overs)
return answer({})
