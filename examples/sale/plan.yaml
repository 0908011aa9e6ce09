# A flash sale: 100 units each of 5 items, and a spike to 5,000 buyers a second.
#
#   lockbench run examples/sale/plan.yaml
#
# To sell from PostgreSQL, add --store postgres://USER@HOST/DATABASE.
store: redis
keys: 5
stock: 100
rate: 100 for 1s then 5000 for 1s then 100 for 2s
arrivals: poisson
hold: 5ms
clients: 256
instances: 4
timeout: 2s

trials:
  - {lock: none, expect: violated}
  - {lock: lua, commit: after-release, expect: violated}
  - {lock: lua}
  - {lock: lua, waiting: queue}
  - {lock: redlock}
  - {lock: atomic}
