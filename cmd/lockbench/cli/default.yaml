# What "lockbench run" does when it is not told what to test.
duration: 1500ms
trials:
  # What each fsync mode costs.
  - lock: lua
    topology: single
    fsync: &modes [off, no, everysec, always]
    keys: own
    repeat: 3
  - lock: redlock
    topology: [cluster, independent]
    fsync: *modes
    keys: own
    repeat: 3
  - lock: lua
    topology: sentinel
    fsync: always
    keys: own
    repeat: 3

  # Everybody wants one key.
  - name: hot key
    lock: lua
    waiting: [backoff, queue]
    instances: 8
    keys: 1
    hold: 1ms

  # Work that outlasts the TTL now and then: the unsafe locks, and lua, which
  # stops the cascade but not the overrun.
  - name: slow work
    lock: [none, del, getdel, lua]
    clients: 32
    keys: 4
    ttl: 50ms
    hold: p50=10ms p90=70ms max=150ms
    expect: violated

  # What each choice survives.
  - lock: lua
    topology: single
    fsync: *modes
    probe: [kill, power-loss, clock-jump]
  - lock: redlock
    topology: cluster
    fsync: *modes
    probe: &faults [kill, power-loss, failover, clock-jump]
  - lock: redlock
    topology: independent
    fsync: *modes
    probe: [kill, power-loss, clock-jump]
  - lock: lua
    topology: sentinel
    fsync: always
    probe: *faults
