# The trials that the recommendation passed. In CI: lockbench run plan.yaml
lock: lua
topology: single
fsync: always
trials:
  - name: confirmation
    ttl: 1s
    timeout: 5s
    clients: 64
    keys: 1000
    hold: 2ms
    rate: 200
    arrivals: poisson
    require: p99<=500ms
    duration: 4s
    warmup: 300ms
    seed: 2
  - name: crashed holder
    ttl: 1s
    timeout: 6s
    clients: 2
    instances: 2
    keys: 1
    hold: 1ms
    fault: crash at=300ms
    require: recovery<=10s
    duration: 1.3s
  - name: survives power-loss
    probe: power-loss
    expect: held
