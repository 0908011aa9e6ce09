# The loads that the gate compares. "lockbench run" takes the same file.
fsync: off
require: [oversold=0, gave-up=0]
trials:
  - name: throughput
    clients: 64
  - name: latency
    rate: 5000
    require: [p99<50ms, oversold=0, gave-up=0]
