# A works on past its lease, and releases when the lock has passed to B. C then tries.
schedule: 1
breaks: overlap
lock: del
ttl: 1s
steps:
  - acquire A
  - wait 1.5 ttl
  - acquire B
  - release A
  - acquire C
