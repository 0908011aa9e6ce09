# A waits for its third node until its other two votes have expired and B has the lock.
# A lock must then see that the lease is over.
schedule: 1
breaks: expired-grant
lock: redlock flaw=no-validity-check
node-timeout: 30s
ttl: 1s
steps:
  - hold-request A node 3
  - acquire A
  - wait 1.5 ttl
  - acquire B
  - heal A
