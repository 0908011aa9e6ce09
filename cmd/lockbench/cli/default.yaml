# What "lockbench run" does when it is not told what to test.
reuse: on
# A window of less than a second could fall between two of everysec's syncs.
duration: 1s
warmup: 100ms
trials:
  # What each design costs.
  - {lock: lua, topology: single, fsync: &modes [off, no, everysec, always], keys: own, repeat: 2}
  - {lock: redlock, topology: cluster, fsync: *modes, keys: own, repeat: 2}
  - {lock: redlock, topology: independent, fsync: [off, always], keys: own, repeat: 2}
  - {lock: lua, topology: sentinel, fsync: always, keys: own, repeat: 2}
  - {lock: lua, topology: cluster, replicas: 2, ack: wait, fsync: always, fence: on, keys: own, repeat: 2}

  # The same on an ordinary pool of connections. Only their rates are in the answer.
  - {name: on a pool, transport: pool, duration: 400ms, lock: lua, topology: single, fsync: *modes, keys: own}
  - {name: on a pool, transport: pool, duration: 400ms, lock: redlock, topology: cluster, fsync: *modes, keys: own}
  - {name: on a pool, transport: pool, duration: 400ms, lock: redlock, topology: independent, fsync: [off, always], keys: own}
  - {name: on a pool, transport: pool, duration: 400ms, lock: lua, topology: sentinel, fsync: always, keys: own}
  - {name: on a pool, transport: pool, duration: 400ms, lock: lua, topology: cluster, replicas: 2, ack: wait, fsync: always, fence: on, keys: own}

  # What a short and a long TTL cost, when work is sometimes slow and a holder crashes.
  - name: slow work
    lock: lua
    clients: 32
    keys: 8
    ttl: [50ms, 1s]
    hold: p50=10ms p90=70ms max=150ms
    fault: crash at=100ms
    duration: 1300ms
    expect: any

  # What each design survives. Only a deployment with replicas can fail over.
  - {lock: lua, topology: single, fsync: *modes, probe: &alone [kill, power-loss, clock-jump, node-down]}
  - {lock: redlock, topology: cluster, fsync: *modes, probe: &replicated [kill, power-loss, failover, clock-jump, node-down]}
  - {lock: redlock, topology: independent, fsync: always, probe: *alone}
  - {lock: redlock, topology: independent, fsync: off, restart-delay: on, probe: *alone}
  - {lock: lua, topology: sentinel, fsync: always, probe: *replicated}
  - {lock: lua, topology: cluster, replicas: 2, ack: wait, fsync: always, fence: on, probe: *replicated}
