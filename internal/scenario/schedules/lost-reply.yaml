# Every node takes A's key, and every reply is lost. A lock must then release on all nodes.
schedule: 1
breaks: orphan
lock: redlock flaw=no-release-after-failure
ttl: 3s
steps:
  - drop-reply A
  - acquire A
