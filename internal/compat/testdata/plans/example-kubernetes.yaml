lock: lua
rate: 3000
clients: 192
keys: 300
hold: 1ms
warmup: 1s
duration: 5s
