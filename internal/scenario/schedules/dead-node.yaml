# One node of three never answers A, whose deadline is 1.5 s. A lock must give each node
# a shorter one. No property breaks without it, but the acquire takes all that time.
schedule: 1
lock: redlock flaw=no-node-timeout
ttl: 1m
steps:
  - hold-request A node 3 always
  - acquire A within 0.025 ttl
  - wait 0.03 ttl
  - heal A
