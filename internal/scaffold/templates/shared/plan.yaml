# The loads that "lockbench run" measures, and that CI compares with the base.
lock: exec:lockcheck/run.sh
fsync: off
clients: 8
require: [oversold=0, gave-up=0]
trials:
  - name: uncontended
    keys: own
  # Only here does a client have to wait, so only here does a broken backoff show.
  - name: contended
    keys: 1
    hold: 1ms
