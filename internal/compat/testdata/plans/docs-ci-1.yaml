rate: 5000
require: [p99<5ms, oversold=0, gave-up=0]
