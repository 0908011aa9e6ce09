# A's release is delayed until its lease has passed to B.
schedule: 1
breaks: overlap
lock: del
ttl: 1s
steps:
  - acquire A
  - hold-request A
  - release A
  - wait 1.2 ttl
  - acquire B
  - heal A
