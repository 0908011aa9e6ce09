# The reply to the first of acquire's two scripts is lost. That script gives the key
# the store's initial TTL, 300 s, and only the second gives it the lock's own.
schedule: 1
breaks: orphan
lock: exec:php examples/symfony-lock/adapter.php
ttl: 1s
steps:
  - drop-reply A
  - acquire A
