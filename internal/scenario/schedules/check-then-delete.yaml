# The reply to the first command of A's release is held up until the lock has passed to
# B. C then tries.
schedule: 1
breaks: overlap
lock: getdel
ttl: 1s
steps:
  - acquire A
  - hold-reply A
  - release A
  - wait 1.5 ttl
  - acquire B
  - heal A
  - acquire C
