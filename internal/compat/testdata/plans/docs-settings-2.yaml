duration: 4s
trials:
  - name: speed
    fsync: [everysec, always]
    keys: own
    repeat: 5
    require: [p99<5ms, oversold=0]
  - name: outage
    lock: redlock
    hold: 20ms
    fault:
      - power-loss at=1s node=1 for=1s
      - partition at=2500ms node=2 instances=1 for=500ms
    expect: any
